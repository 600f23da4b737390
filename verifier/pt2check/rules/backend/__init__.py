"""Whether the converters that the caller names will take the program."""

from pt2check.rules.backend import obstacles

MODULES = (obstacles,)
