"""Cutting source files into units: functions, methods, and the code between them."""
