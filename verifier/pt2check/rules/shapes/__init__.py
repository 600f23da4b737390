"""Sizes, as the file states them and as torch derives them."""

from pt2check.rules.shapes import derived, guards, symbols

MODULES = (symbols, guards, derived)
