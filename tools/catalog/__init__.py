"""Generates `pt2check/catalog/data` from real releases. See docs/torch-releases.md."""
