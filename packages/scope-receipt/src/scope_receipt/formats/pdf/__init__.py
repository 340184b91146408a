"""PDF. Only `reader` runs in the calling process; the rest runs in the worker."""
