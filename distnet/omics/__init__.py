"""What the analyses share: mutations, drivers and networks, by their labels."""
