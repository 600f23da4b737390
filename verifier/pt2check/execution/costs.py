"""What one call of an operator would cost on real numbers, from its shapes alone. It is right within a small factor."""

import math
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from pt2check.catalog.callees import Callee
from pt2check.execution.fakes import Concrete
from pt2check.program.values import ITEM_BYTES

# Writing one element takes a processor about as long as this many multiply-adds in a matrix product.
_PER_ELEMENT = 32
# Calling any operator does.
_PER_CALL = 200_000
_PRODUCTS = ("mm", "bmm", "matmul", "linear", "mv", "inner", "_int_mm", "_scaled_mm", "cdist", "_cdist_forward")
_PRODUCTS_AFTER_A_SUMMAND = ("addmm", "addbmm", "baddbmm", "addmv")
_RECURRENT = ("lstm", "gru", "rnn_tanh", "rnn_relu", "mkldnn_rnn_layer")
# These read only as much of their first argument as they return.
_LOOKUPS = ("embedding", "index", "index_select", "gather", "take")


class Cost(Struct, frozen=True):
    # In multiply-adds.
    operations: int = 0
    # Of the largest tensor that is made.
    largest_bytes: int = 0


def cost_of(callee: Callee, given: list[Any], result: Any) -> Cost:
    taken, made = list(_tensors(given)), list(_tensors(result))
    name = callee.name.split(".")[-2] if "." in callee.name else ""
    if not made or _is_view(callee, name, taken, made):
        return Cost(_PER_CALL)
    read = taken[1:] if name in _LOOKUPS else taken
    elements = max(sum(map(_elements, made)), sum(map(_elements, read)))
    largest = max(_elements(tensor) * ITEM_BYTES.get(tensor.dtype, 8) for tensor in made)
    return Cost(_PER_CALL + _PER_ELEMENT * elements + _multiply_adds(name, taken, _elements(made[0])), largest)


def _is_view(callee: Callee, name: str, taken: list[Concrete], made: list[Concrete]) -> bool:
    """Some operators that may return a view copy when they have to."""
    if callee.schema is None or "(a)" not in callee.schema.text.rpartition("->")[2] or not taken:
        return False
    return name not in ("reshape", "contiguous", "flatten") and taken[0].dtype == made[0].dtype


def _multiply_adds(name: str, taken: list[Concrete], results: int) -> int:
    if len(taken) < 2 or not all(tensor.sizes for tensor in taken[:2]):
        return results * max(taken[0].sizes, default=1) if taken and name.startswith(("linalg", "_linalg")) else 0
    first, second = taken[:2]
    if name in _PRODUCTS:
        return results * first.sizes[-1]
    if name in _PRODUCTS_AFTER_A_SUMMAND:
        return results * second.sizes[-1]
    if "conv" in name:
        return results * math.prod(second.sizes[1:])
    if "attention" in name:
        return 2 * _elements(first) * max(second.sizes[-2:])
    if name in _RECURRENT:
        return math.prod(first.sizes[:-1]) * sum(map(_elements, taken[1:]))
    if name in ("einsum", "tensordot"):
        return math.isqrt(results * _elements(first) * _elements(second))
    return 0


def _tensors(value: Any) -> Iterator[Concrete]:
    if isinstance(value, Concrete):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _tensors(item)


def _elements(tensor: Concrete) -> int:
    return math.prod(tensor.sizes)
