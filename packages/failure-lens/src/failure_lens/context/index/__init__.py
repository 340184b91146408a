"""The searchable cache of the units of a project."""
