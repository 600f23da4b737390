"""Calls that differ from a given one in one respect, so that a failure points at its cause."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import torch

from tools.backends.harvest import by_operator
from tools.backends.probes import Call, Operand


def typical(calls: Iterable[Call]) -> list[Call]:
    """For each operator, its first call that reads an input, or else its first."""
    return [
        next((call for call in group if not all(operand.constant for operand in call.operands)), group[0])
        for group in by_operator(calls).values()
    ]


def in_dtype(calls: Iterable[Call], dtype: torch.dtype) -> Iterator[Call]:
    """Each call with the dtype of its first tensor replaced, wherever that occurs, if torch takes that."""
    for call in calls:
        changed = _cast(call, dtype)
        if changed.name != call.name and changed.works():
            yield changed


def _cast(call: Call, dtype: torch.dtype) -> Call:
    if not call.operands:
        return replace(call, kwargs=call.kwargs | {"dtype": dtype})
    dtypes = [operand.tensor.dtype for operand in call.operands]
    old = torch.float32 if torch.float32 in dtypes else dtypes[0]

    def cast(operand: Operand) -> Operand:
        tensor = operand.tensor
        if tensor.dtype != old or tensor.is_complex():
            return operand
        if dtype == torch.bool:
            tensor = tensor > 0
        elif tensor.is_floating_point() and not (dtype.is_floating_point or dtype.is_complex):
            # Small and not zero, so that nothing overflows or divides by zero.
            tensor = (tensor.nan_to_num().abs() * 2).clamp(max=4) + 1
        return Operand(tensor.to(dtype), operand.constant)

    return call.with_operands(cast)


def with_dynamic_sizes(calls: Iterable[Call]) -> Iterator[Call]:
    for call in calls:
        ranks = [operand.tensor.dim() for operand in call.operands if not operand.constant]
        if max(ranks, default=0) > 0:
            yield replace(call, dynamic="first")
        if max(ranks, default=0) > 1:
            yield replace(call, dynamic="all")


def with_other_roles(calls: Iterable[Call]) -> Iterator[Call]:
    """Each call with its later tensors as constants and as inputs, and with only the first result read, or all."""
    for call in calls:
        for constant in (True, False) if len(call.operands) > 1 else ():
            yield _with_later_operands(call, constant)
        if len(call.overload._schema.returns) > 1:
            yield replace(call, used=None if call.used else (0,))


def _with_later_operands(call: Call, constant: bool) -> Call:
    first = call.operands[0]
    return call.with_operands(lambda operand: Operand(operand.tensor, constant and operand is not first))


def on_constants(calls: Iterable[Call]) -> Iterator[Call]:
    """Each call on constants alone, which a converter may compute by itself."""
    return (call.with_operands(lambda operand: Operand(operand.tensor, True)) for call in calls if call.operands)
