"""How far `strata` pools neighbouring burdens by default. Options import this, and not NumPy."""

STRATUM_SIZE = 10  # patients
STRATUM_WIDTH = 1.25  # the largest ratio between burdens
