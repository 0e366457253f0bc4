"""Network-based stratification (Hofree et al. 2013), in which every gene has the same weight."""
