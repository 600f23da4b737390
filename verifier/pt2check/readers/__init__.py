"""Readers turn a file or a live program into the program model."""
