"""The function behind each target. The file supplies names, numbers and strings, and never anything to call."""

import math
import operator
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from importlib import import_module
from itertools import takewhile
from typing import Any, Literal, TypeVar

import torch
from msgspec import Struct

from pt2check.catalog.callees import Callee
from pt2check.catalog.libraries import Library
from pt2check.rules.op.targets import host_access

T = TypeVar("T")
Function = Callable[..., Any]
# Why a node was not called. Where the reason is a library, it is not installed.
Reason = Literal["data-dependent", "custom", "subclass", "mode", "unsupported", "broken", "device", "borrowed", Library]

# Helpers that switch torch into a mode, such as `vmap`, in which an operator means something else.
ENTERS_MODE = ("_increment_nesting", "._enter_dual_level", "._enter_autocast")
EXITS_MODE = ("_decrement_nesting", "._exit_dual_level", "._exit_autocast")
AUTOCAST_DEVICES = ("cpu", "cuda", "mps", "xpu")
# The dtypes between which autocast converts.
AUTOCAST_DTYPES = ("float32", "float16", "bfloat16")

_NAMESPACES = ("aten.", "prims.", "quantized_decomposed.")
# These change the state of the process, or exist for torch's own tests.
_NEVER_CALLED = ("aten._backward.", "aten._cufft_", "aten._test_", "aten._foobar", "aten.record_stream")
# These crash the process for a dimension or a stride that is out of range, even on fake tensors.
_UNCHECKED = ("aten._add_batch_dim.", "aten._remove_batch_dim.", "aten._nnpack_spatial_convolution.")
_PRINTS = ("aten._print.", "aten.warn.")
# Outside the dispatcher, an operator can do anything. These only read a tensor's metadata.
_READS_METADATA = ("sym_size", "sym_numel", "sym_stride", "sym_storage_offset", "is_contiguous")
_LARGEST_BITS = 512


class CannotCallError(Exception):
    """We cannot make this call, which says nothing against it."""

    def __init__(self, reason: Reason = "unsupported") -> None:
        self.reason = reason


class BadArgumentsError(Exception):
    """The operator refuses its arguments."""

    @classmethod
    def of(cls, error: Exception) -> "BadArgumentsError":
        return cls(str(error).strip().partition("\n")[0][:300] or type(error).__name__)


def _bounded(function: Function, largest: int) -> Function:
    """Python's integers have no largest, so that a chain of calls could compute without end."""

    def call(*numbers: Any) -> Any:
        if not all(isinstance(number, int | float) for number in numbers):
            return function(*numbers)
        if any(isinstance(number, int) and abs(number) > largest for number in numbers[1:]):
            raise CannotCallError
        result = function(*numbers)
        if isinstance(result, int) and result.bit_length() > _LARGEST_BITS:
            raise CannotCallError
        return result

    return call


def _nothing(*args: Any, **kwargs: Any) -> None:
    pass


_OPERATORS = "add sub truediv floordiv mod and_ or_ not_ neg abs rshift eq ne lt le gt ge"
_HELPERS: dict[str, Function] = {
    **{f"_operator.{name}": getattr(operator, name) for name in _OPERATORS.split()},
    "_operator.mul": _bounded(operator.mul, 1 << _LARGEST_BITS),
    "_operator.pow": _bounded(operator.pow, _LARGEST_BITS),
    "_operator.lshift": _bounded(operator.lshift, _LARGEST_BITS),
    "builtins.round": _bounded(round, _LARGEST_BITS),
    "math.trunc": math.trunc,
    "math.ceil": math.ceil,
    "math.floor": math.floor,
    "torch.sym_int": int,
    "torch.sym_float": float,
    "torch.sym_not": operator.not_,
    "torch.sym_max": max,
    "torch.sym_min": min,
    "torch.sym_sum": sum,
    "torch.sym_ite": lambda condition, then, otherwise: then if condition else otherwise,
    "torch._sym_sqrt": math.sqrt,
    "torch.fx.experimental.symbolic_shapes.cast_symbool_to_symint_guardless": int,
    # No tensor of ours requires a gradient, so that the switch changes nothing.
    "torch._C._set_grad_enabled": _nothing,
    "torch.autograd.grad_mode.set_grad_enabled": _nothing,
}


def function_for(callee: Callee) -> Function | None:
    """The installed torch's function for a name that the catalog knows, if it stays inside the program."""
    if callee.kind == "helper":
        return _HELPERS.get(callee.name)
    if callee.op is None or not callee.name.startswith(_NAMESPACES):
        return None
    if host_access(callee) or callee.name.startswith((*_NEVER_CALLED, *_UNCHECKED, *_PRINTS)):
        return None
    if callee.op.provider and callee.op.provider.startswith("torch."):
        import_module(callee.op.provider)
    return registered(callee.op.name)


def registered(name: str) -> Function | None:
    """The overload with a name such as `aten.add.Tensor`, if this process has it. Nothing is imported."""
    namespace, packet, overload = name.split(".")
    is_dispatched = torch._C._dispatch_has_kernel(f"{namespace}::{packet}.{overload}".removesuffix(".default"))
    if not (is_dispatched or (namespace == "aten" and packet in _READS_METADATA)):
        return None
    function = getattr(getattr(getattr(torch.ops, namespace), packet, None), overload, None)
    return function if isinstance(function, torch._ops.OpOverload) else None


def silenced(callee: Callee) -> Function | None:
    """Printing is not ours to do."""
    return _nothing if callee.name.startswith(_PRINTS) or callee.name == "higher_order.print" else None


def is_from_library(callee: Callee) -> bool:
    return callee.kind == "custom" or bool(callee.op and callee.op.provider)


def as_python_call(overload: Any, given: Mapping[str, T]) -> tuple[list[T], dict[str, T]]:
    """Arguments by name, as the installed torch takes them: positionally up to the first that is left out."""
    parameters = overload._schema.arguments
    if not given.keys() <= {parameter.name for parameter in parameters}:
        raise CannotCallError
    leading = list(takewhile(lambda parameter: parameter.name in given and not parameter.kwarg_only, parameters))
    kwargs = dict(given)
    return [kwargs.pop(parameter.name) for parameter in leading], kwargs


def constant(name: str) -> Any:
    """A dtype, a layout or a memory format."""
    found = vars(torch).get(name)
    if not isinstance(found, torch.dtype | torch.layout | torch.memory_format):
        raise CannotCallError
    return found


def device(name: str) -> torch.device:
    try:
        return torch.device(name)
    except RuntimeError as error:
        raise CannotCallError from error


class Ambient(Struct, frozen=True, cache_hash=True):
    """The settings under which a node runs."""

    # Pairs of a device type and a dtype.
    autocast: tuple[tuple[str, str], ...] = ()
    default_dtype: str = "float32"
    # Whether the program itself has switched on the autocast of another device than the CPU.
    in_gpu_autocast: bool = False

    def with_autocast(self, device: str, dtype: str | None, enabled: bool) -> "Ambient":
        others = tuple(pair for pair in self.autocast if pair[0] != device)
        chosen = ((device, dtype or ("bfloat16" if device == "cpu" else "float16")),) if enabled else ()
        in_gpu_autocast = self.in_gpu_autocast if device == "cpu" else enabled
        return Ambient(others + chosen, self.default_dtype, in_gpu_autocast)

    def applied(self) -> ExitStack:
        """Set directly, since `torch.autocast` switches itself off for a device that this host lacks."""
        with ExitStack() as undo:
            undo.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(constant(self.default_dtype))
            for device, dtype in (dict.fromkeys(AUTOCAST_DEVICES) | dict(self.autocast)).items():
                undo.callback(torch.set_autocast_enabled, device, torch.is_autocast_enabled(device))
                torch.set_autocast_enabled(device, dtype is not None)
                if dtype:
                    undo.callback(torch.set_autocast_dtype, device, torch.get_autocast_dtype(device))
                    torch.set_autocast_dtype(device, constant(dtype))
            return undo.pop_all()
