"""Which regulators changed: their activities in each sample, and between groups."""
