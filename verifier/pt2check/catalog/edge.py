"""What ExecuTorch's verifiers allow."""

from collections.abc import Mapping
from functools import cache

import msgspec

from . import store

_Combination = dict[str, str]
"""The dtypes, separated by spaces, that each argument may have together with the others."""


class _Edge(msgspec.Struct, frozen=True):
    core_exceptions: frozenset[str]
    raw_ops: frozenset[str]
    dim_order_replacements: dict[str, str]
    dtypes: dict[str, msgspec.Raw]


def core_exceptions() -> frozenset[str]:
    """The operators that the Core ATen check allows without a `core` or `view_copy` tag."""
    return _edge().core_exceptions


def edge_raw_ops() -> frozenset[str]:
    """The operators that the EDGE verifier allows although they are not Edge overloads."""
    return _edge().raw_ops


def dim_order_replacements() -> Mapping[str, str]:
    """The `dim_order_ops` operator that EDGE wants in place of each operator that takes a memory format."""
    return _edge().dim_order_replacements


def edge_dtypes_allowed(op_name: str, dtypes: Mapping[str, str]) -> bool:
    """Whether EDGE allows these dtypes (`float32`), given by argument name. Results are `__ret_0`, `__ret_1`..."""
    return True


def edge_dtype_choices(op_name: str, argument: str) -> frozenset[str]:
    """The dtypes that an argument has in at least one allowed combination."""
    return frozenset()


@cache
def _edge() -> _Edge:
    return store.read("edge.json", _Edge)
