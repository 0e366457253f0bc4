"""What each kind of store holds. Every module here has a table `KINDS` of its variables."""
