"""The roles of the top graph's inputs and outputs."""

from pt2check.rules.signature import samples, specs, stored, writes

MODULES = (specs, stored, samples, writes)
