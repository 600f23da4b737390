"""Fuzzing the parsers."""
