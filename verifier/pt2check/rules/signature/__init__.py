"""The roles of the top graph's inputs and outputs."""

from pt2check.rules.signature import specs, stored

MODULES = (specs, stored)
