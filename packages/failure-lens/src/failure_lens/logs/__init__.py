"""A check's output, bounded and redacted."""
