"""Verdicts that others can check: in-toto statements in signed DSSE envelopes."""
