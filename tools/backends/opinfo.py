"""Calls from the samples that torch tests its own operators with."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

from tools.backends.harvest import calls_of
from tools.backends.probes import Call, Operand, Whole

_SAMPLES_READ = 60
_SAMPLES_EXPORTED = 12
_SAMPLES_OF_AN_ALIAS = 2
_WEIGHTS = frozenset({"weight", "bias", "running_mean", "running_var"})


def opinfo_calls() -> Iterator[Call]:
    from torch.testing._internal.common_methods_invocations import op_db

    for info in op_db:
        supported = info.supported_dtypes("cpu")
        dtype = next((d for d in (torch.float32, torch.int64, torch.bool, torch.complex64) if d in supported), None)
        if dtype is None or "sparse" in info.name:
            continue
        samples = _distinct(list(islice(info.sample_inputs("cpu", dtype), _SAMPLES_READ)))
        uses = [(info.op, sample) for sample in samples]
        # An alias, such as `torch.inverse`, stays an operator of its own in an export.
        uses += [(alias.op, sample) for alias in info.aliases for sample in samples[:_SAMPLES_OF_AN_ALIAS]]
        for function, sample in uses:
            try:
                calls = calls_of(_as_model(info.name, function, sample).export())
            except Exception:
                continue
            yield from map(_with_constant_weights, calls)


def _distinct(samples: list[Any]) -> list[Any]:
    """Samples with an argument that is new in kind, those without a scalar tensor first. None has an empty tensor."""
    chosen = []
    seen: set[tuple[object, ...]] = set()
    for sample in sorted(samples, key=lambda sample: getattr(sample.input, "ndim", 1) == 0):
        given = {"input": sample.input, **dict(enumerate(sample.args)), **sample.kwargs}
        traits = set()
        for place, value in given.items():
            leaves = tree_flatten(value)[0]
            traits |= {(place, len(leaves), _kind(leaf)) for leaf in leaves}
        if traits - seen and not any(trait[2] == "empty" for trait in traits):
            seen |= traits
            chosen.append(sample)
    return chosen[:_SAMPLES_EXPORTED]


def _kind(leaf: Any) -> object:
    if isinstance(leaf, torch.Tensor):
        return (leaf.dtype, leaf.dim()) if leaf.numel() else "empty"
    if isinstance(leaf, int | float) and leaf not in (-1, 0, 1, 2):
        return (type(leaf), leaf > 0)
    return repr(leaf)


def _as_model(name: str, function: Callable[..., Any], sample: Any) -> Whole:
    leaves, structure = tree_flatten((sample.input, sample.args, sample.kwargs))

    def forward(*tensors: torch.Tensor) -> Any:
        given = iter(tensors)
        first, args, kwargs = tree_unflatten([next(given) if torch.is_tensor(x) else x for x in leaves], structure)
        return function(first, *args, **kwargs)

    return Whole(name, forward, tuple(leaf.detach() for leaf in leaves if torch.is_tensor(leaf)))


def _with_constant_weights(call: Call) -> Call:
    """In a model these are parameters, and some converters take them only as such."""
    names = [argument.name for argument in call.overload._schema.arguments]
    args = tuple(
        Operand(value.tensor, constant=True) if isinstance(value, Operand) and name in _WEIGHTS else value
        for name, value in zip(names, call.args, strict=False)
    )
    return Call(call.op, args, call.kwargs, call.used)
