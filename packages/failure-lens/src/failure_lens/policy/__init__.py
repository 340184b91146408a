"""What to run: the checks of a project, and the files that each depends on."""
