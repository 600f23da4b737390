"""Seeded sweeps that hold pt2check to what torch really does with a file."""
