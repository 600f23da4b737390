"""What ExecuTorch's verifiers allow."""

from collections.abc import Mapping
from functools import cache

import msgspec

from . import store


class _Edge(msgspec.Struct, frozen=True):
    core_exceptions: frozenset[str]
    raw_ops: frozenset[str]
    dim_order_replacements: dict[str, str]
    default_dtypes: frozenset[str]
    dtypes: dict[str, msgspec.Raw]


class _Table(msgspec.Struct, frozen=True):
    """An operator's dtype constraints."""

    aliases: dict[str, frozenset[str]]
    """The dtypes that each alias can stand for."""
    combinations: list[dict[str, str]]
    """The alias of each argument. Arguments that share one must have the same dtype."""


def core_exceptions() -> frozenset[str]:
    """The operators that the Core ATen check allows whether or not they have a `core` or `view_copy` tag."""
    return _edge().core_exceptions


def edge_raw_ops() -> frozenset[str]:
    """The operators that the EDGE verifier allows although they are not Edge overloads."""
    return _edge().raw_ops


def dim_order_replacements() -> Mapping[str, str]:
    """The `dim_order_ops` operator that EDGE wants in place of each operator that takes a memory format."""
    return _edge().dim_order_replacements


def edge_dtypes_allowed(op_name: str, dtypes: Mapping[str, str]) -> bool:
    """Whether EDGE allows these dtypes (`float32`), given by argument name. Results are `__ret_0`, `__ret_1`..."""
    if op_name not in _edge().dtypes:
        return _edge().default_dtypes.issuperset(dtypes.values())
    table = _table(op_name)
    return any(_fits(dtypes, combination, table.aliases) for combination in table.combinations)


def edge_dtype_choices(op_name: str, argument: str) -> frozenset[str]:
    """The dtypes that an argument has in at least one allowed combination."""
    if op_name not in _edge().dtypes:
        return _edge().default_dtypes
    table = _table(op_name)
    if argument not in table.combinations[0]:
        return _edge().default_dtypes
    return frozenset[str]().union(*(table.aliases[combination[argument]] for combination in table.combinations))


def _fits(dtypes: Mapping[str, str], combination: dict[str, str], aliases: dict[str, frozenset[str]]) -> bool:
    chosen: dict[str, str] = {}
    for argument, dtype in dtypes.items():
        alias = combination.get(argument)
        if alias is not None and (dtype not in aliases[alias] or chosen.setdefault(alias, dtype) != dtype):
            return False
    return True


@cache
def _table(op_name: str) -> _Table:
    arguments, aliases, rows = msgspec.json.decode(
        _edge().dtypes[op_name], type=tuple[list[str], dict[str, str], list[str]]
    )
    return _Table(
        {alias: frozenset(dtypes.split()) for alias, dtypes in aliases.items()},
        [dict(zip(arguments, row.split(), strict=True)) for row in rows],
    )


@cache
def _edge() -> _Edge:
    return store.read("edge.json", _Edge)
