"""Whether torch can load and call the program, and on which hosts."""

from pt2check.rules.portability import hosts, loaders, names

MODULES = (loaders, hosts, names)
