"""Starting a check and recording its result."""
