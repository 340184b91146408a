"""One reader for each kind of archive. A member is never written to disk under its name."""
