"""The arithmetic of the pathway analysis: arrays in, arrays out."""
