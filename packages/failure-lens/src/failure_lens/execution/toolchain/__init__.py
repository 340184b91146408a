"""The programs, variables and environments that a check runs with."""
