"""The deep check takes some calls on meta tensors. They must give what fake tensors give, strides included."""

import itertools

import pytest
import torch

from pt2check.execution import fakes
from pt2check.execution.fakes import PLAIN_CALLS, Concrete, Faker
from pt2check.execution.operators import Ambient, BadArgumentsError, CannotCallError

SQUARE = Concrete("float32", (3, 3), "cpu")
TRANSPOSED = Concrete("float32", (3, 3), "cpu", (1, 3))
BATCH = Concrete("float32", (2, 3, 3), "cpu", (9, 1, 3))
CHANNELS_LAST = Concrete("float32", (1, 3, 3, 3), "cpu", (27, 1, 9, 3))
MASK, IDS, HALF = (Concrete(dtype, (3, 3), "cpu") for dtype in ("bool", "int64", "float16"))
TOO_LONG, SCALAR = Concrete("float32", (4,), "cpu"), Concrete("float64", (), "cpu")
TENSORS = [SQUARE, TRANSPOSED, BATCH, CHANNELS_LAST, MASK, IDS, HALF, TOO_LONG, SCALAR]
PAIRS = list(itertools.product(TENSORS, repeat=2))


def calls_of(name):
    if name in ("where", "addmm"):
        return [[first, *pair] for first in (MASK, SQUARE) for pair in PAIRS[::2]]
    if name == "cat":
        return [[list(pair), -1] for pair in PAIRS]
    if name == "layer_norm":
        scales = [None, TOO_LONG, *(Concrete(dtype, (3,), "cpu") for dtype in ("float32", "float16"))]
        return [[tensor, last, scale] for tensor in TENSORS for last in ([3], [3, 3], [4]) for scale in scales]
    if name == "index":
        indices = [[IDS], [None, IDS], [IDS, IDS], [IDS, None, IDS], [MASK], [SQUARE], [IDS] * 5]
        return [[tensor, index] for tensor in TENSORS for index in indices]
    if name == "_softmax":
        return [[tensor, dim, widens] for tensor in TENSORS for dim in (0, -1, 5) for widens in (False, True)]
    if name in ("mean", "any", "cumsum", "softmax"):
        return [[tensor, dim] for tensor in TENSORS for dim in (0, -1, 5)]
    return [*([tensor] for tensor in TENSORS), *([tensor, 2] for tensor in TENSORS), *map(list, PAIRS)]


def is_sizes(argument):
    return all(isinstance(item, int) for item in (argument if isinstance(argument, list) else [argument]))


def overloads_of(name, args):
    packet = getattr(torch.ops.aten, name)
    for overload in (getattr(packet, each) for each in packet.overloads()):
        taken = [parameter for parameter in overload._schema.arguments if not parameter.kwarg_only]
        needed = [parameter for parameter in taken if not parameter.has_default_value()]
        fits = all(("Tensor" in str(p.type)) != is_sizes(a) for p, a in zip(taken, args, strict=False))
        if fits and len(needed) <= len(args) <= len(taken) and not overload._schema.is_mutable:
            yield overload


def outcome(faker, function, args):
    try:
        result = faker.call(function, args, {}, Ambient())
    except (BadArgumentsError, CannotCallError) as error:
        return type(error)
    if not isinstance(result, Concrete):
        return result
    # The stride of a dimension of one element has no effect.
    strides = [stride for stride, size in zip(result.strides, result.sizes, strict=True) if size > 1]
    return result.dtype, result.sizes, result.device, strides


@pytest.mark.parametrize("name", sorted(PLAIN_CALLS))
def test_meta_tensors_agree_with_fake_ones(name, monkeypatch):
    calls = [(function, args) for args in calls_of(name) for function in overloads_of(name, args)]
    with Faker() as faker:
        quick = [outcome(faker, *call) for call in calls]
        monkeypatch.setattr(fakes, "PLAIN_CALLS", ())
        full = [outcome(faker, *call) for call in calls]
    assert any(isinstance(result, tuple) for result in full)
    assert [(call, ours, theirs) for call, ours, theirs in zip(calls, quick, full, strict=True) if ours != theirs] == []
