"""A project's root, settings and components."""
