"""Entries as text for people."""
