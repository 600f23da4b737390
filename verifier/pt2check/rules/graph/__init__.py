"""The structure of each graph."""

from pt2check.rules.graph import control_flow, names

MODULES = (control_flow, names)
