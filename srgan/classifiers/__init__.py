"""Expression classifiers: ours and anyone else's, and their files."""
