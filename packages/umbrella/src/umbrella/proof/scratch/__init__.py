"""A private copy of the project, in which other versions of its files are run."""
