"""Proof of change: whether a green check was earned, found by running it on other versions."""
