"""A file against its baseline."""

from pt2check.rules.compat import costs, folders, interface

MODULES = (folders, interface, costs)
