"""Pinning citations, and checking them again later."""
