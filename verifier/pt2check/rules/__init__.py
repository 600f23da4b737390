"""Every rule. Importing a module registers its rules, in the order in which they run."""

from pt2check.rule import RULES
from pt2check.rules import (
    archive,
    calls,
    compat,
    control_flow,
    deep,
    dialects,
    graph,
    metadata,
    module_calls,
    operators,
    policy,
    portability,
    security,
    shapes,
    signature,
    stored,
    weights,
)

__all__ = [
    "RULES",
    "archive",
    "calls",
    "compat",
    "control_flow",
    "deep",
    "dialects",
    "graph",
    "metadata",
    "module_calls",
    "operators",
    "policy",
    "portability",
    "security",
    "shapes",
    "signature",
    "stored",
    "weights",
]
