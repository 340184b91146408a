"""The gate: facts in, findings out."""
