"""Items by their keys."""

from collections.abc import Iterable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    """Keys and items keep their order, and equal keys need not be neighbours."""
    groups: dict[K, list[V]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups
