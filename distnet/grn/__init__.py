"""Gene regulatory networks by sparse regression."""
