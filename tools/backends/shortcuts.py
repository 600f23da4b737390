"""Caches the tables that torch rebuilds for each conversion. They take most of the time for a small program."""

import gc
import re
import typing
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

import torch
import torch._export.utils
import torch.export.decomp_utils
import torch.export.exported_program

from tools.backends.converters import CONVERTERS


class _Unsubscripted:
    def __class_getitem__(cls, _: object) -> type:
        return cls


def _remember(owner: Any, name: str, copy: Callable[[Any], Any]) -> None:
    """Compute the function once, whatever its arguments."""
    original = getattr(owner, name)
    results: list[Any] = []

    def remembered(*args: Any, **kwargs: Any) -> Any:
        if not results:
            results.append(original(*args, **kwargs))
        return copy(results[0])

    setattr(owner, name, staticmethod(remembered) if isinstance(owner, type) else remembered)


def _cached_for_classes(get_hints: Callable[..., Any]) -> Callable[..., Any]:
    """`torch.export.load` asks for the annotations of a class for each object that it reads."""
    known: dict[Any, Any] = {}

    def cached(subject: Any, *args: Any, **kwargs: Any) -> Any:
        if getattr(subject, "__module__", "") != "torch._export.serde.schema":
            return get_hints(subject, *args, **kwargs)
        if subject not in known:
            known[subject] = get_hints(subject, *args, **kwargs)
        return known[subject]

    return cached


def _only_forward_operators(override: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Each decomposition patches a thousand composite operators twice. No probe reaches half of them."""

    @cache
    def reachable(op: Any) -> bool:
        return not re.search(r"backward|_out$|\.out$|sparse|fbgemm|nested|cudnn|^quantized\.|^prepacked", str(op))

    return lambda table: override({op: how for op, how in table.items() if reachable(op)})


def cache_tables() -> None:
    from torch.onnx._internal.exporter import _decomp, _registration

    for module in (torch._export.utils, torch.export.decomp_utils, torch.export.exported_program):
        for name in ("_collect_all_valid_cia_ops", "_collect_all_valid_cia_ops_for_aten_namespace"):
            if hasattr(module, name):
                _remember(module, name, set)
    _remember(_registration.ONNXRegistry, "from_torchlib", lambda registry: registry)
    _remember(_decomp, "create_onnx_friendly_decomposition_table", dict)
    _remember(_decomp, "get_onnx_implemented_overloads", list)
    for name in ("_is_preservable_cia_op", "_is_cia_op"):
        if hasattr(torch.export.exported_program, name):
            setattr(torch.export.exported_program, name, cache(getattr(torch.export.exported_program, name)))
    exporting = vars(torch.export.exported_program)
    exporting["_override_composite_implicit_decomp"] = _only_forward_operators(
        exporting["_override_composite_implicit_decomp"]
    )
    typing.get_type_hints = _cached_for_classes(typing.get_type_hints)
    # `py_impl` evaluates an annotation of this type twelve thousand times in each decomposition.
    vars(torch._ops)["Callable"] = _Unsubscripted


def warm_up(backends: Collection[str]) -> None:
    """Import the converters and fill the caches, for children to inherit. No runtime runs, since they start threads."""
    cache_tables()
    program = torch.export.export(torch.nn.ReLU(), (torch.ones(1),))
    for backend in backends:
        next(CONVERTERS[backend](program))
    if "onnx" in backends:
        torch.onnx.export(program, verbose=False)


def freeze_heap() -> None:
    """Core ML collects garbage in each conversion. What is loaded by now need not be looked at again."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
