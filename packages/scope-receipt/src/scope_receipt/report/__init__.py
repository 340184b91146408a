"""Coverage, compared with the source as it is now."""
