"""Driver pathways by network-regularised tri-factorisation."""
