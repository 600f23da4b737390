"""Guesses from the converters' own lists. They decide only how probes are packed, and never reach a table."""

import re
from functools import cache
from typing import Any

import torch

# These decompose, but mostly into operators that no converter has.
_EXOTIC = re.compile(r"linalg|special_|fft_|gamma|nan(?!_to)|quantile|_ex\b|unique|loss|backward")


@cache
def decomposed_operators() -> frozenset[str]:
    return frozenset(map(str, torch.export.default_decompositions()))


@cache
def _onnx_operators() -> frozenset[str]:
    from torch.onnx._internal.exporter import _decomp, _registration

    return frozenset(map(str, _decomp.get_onnx_implemented_overloads(_registration.ONNXRegistry.from_torchlib())))


def likely_to_convert(backend: str, overload: Any) -> bool:
    name = str(overload)
    decomposes = name in decomposed_operators() and not _EXOTIC.search(name)
    match backend:
        case "onnx":
            return decomposes or name in _onnx_operators()
        case "executorch":
            return decomposes or torch.Tag.core in overload.tags
        case "coreml":
            from coremltools.converters.mil.frontend.torch.torch_op_registry import _TORCH_OPS_REGISTRY

            return name.split(".")[1].strip("_") in _TORCH_OPS_REGISTRY.name_to_func_mapping
    # OpenVINO is so quick that packing saves nothing.
    return False
