"""Ordering units by how likely they are to matter to a task or a failed run."""
