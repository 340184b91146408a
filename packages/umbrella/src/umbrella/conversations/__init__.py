"""What each conversation with an agent began with."""
