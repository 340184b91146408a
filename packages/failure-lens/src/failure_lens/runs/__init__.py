"""Stored runs, and whether they still describe the code."""
