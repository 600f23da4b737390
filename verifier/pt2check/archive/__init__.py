"""Containers: byte sources, zips, layouts, payloads and pickles. Nothing here reads a graph."""
