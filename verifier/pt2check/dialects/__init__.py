"""Dialects: which operators, dtypes and ranks a program may use."""
