"""Operators as people name them: `aten.add.Tensor`, `aten.add` for every overload, or a pattern with `*`."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from pt2check.catalog.ops import higher_order_releases, op_names, overloads_of
from pt2check.common.spelling import suggest


def normal(pattern: str) -> str:
    return pattern.replace("::", ".").removeprefix("torch.ops.")


def matches(name: str, patterns: Iterable[str]) -> bool:
    packet = name.rpartition(".")[0]
    return any(fnmatchcase(name, pattern) or fnmatchcase(packet, pattern) for pattern in map(normal, patterns))


def misspelling(pattern: str) -> str | None:
    """Why a name can match no operator, where we can tell: a custom namespace may hold any."""
    name = normal(pattern)
    namespace, dot, rest = name.partition(".")
    if set(name) & set("*?["):
        return None
    if dot and namespace == "higher_order":
        return None if higher_order_releases(rest) else f"torch has no higher-order operator `{rest}`"
    if dot and (namespace != "aten" or overloads_of(name) or name in op_names()):
        return None
    choices = overloads_of(name.rpartition(".")[0]) or dict.fromkeys(op.rpartition(".")[0] for op in op_names())
    return f"`{pattern}` names no operator; {suggest(name if dot else f'aten.{name}', choices)}"
