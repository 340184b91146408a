"""Running only some of a check's tests. A test's name stays data, and is never a flag."""
