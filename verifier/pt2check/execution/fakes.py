"""Calling one operator on fake tensors. The file supplies numbers and strings, and never anything to call."""

import logging
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from importlib import import_module
from itertools import takewhile
from typing import Any

import torch
from msgspec import Struct
from torch._subclasses import fake_tensor

from pt2check.catalog.callees import Callee

# An exception of these kinds says that fake tensors cannot tell, not that the call is wrong.
_UNDECIDABLE = (
    fake_tensor.DynamicOutputShapeException,
    fake_tensor.DataDependentOutputException,
    fake_tensor.UnsupportedOperatorException,
    fake_tensor.UnsupportedFakeTensorException,
    NotImplementedError,
    MemoryError,
)
_NAMESPACES = ("aten.", "prims.", "quantized_decomposed.")
# Strides are never a reason to fail, and printing is not ours to do.
_NEVER_CALLED = ("aten.sym_stride", "aten.sym_storage_offset", "aten.is_contiguous", "aten._print", "aten.warn")
_LOGGERS = ("torch._subclasses.fake_tensor", "torch._subclasses.meta_utils")


def _bounded(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def call(a: Any, b: Any) -> Any:
        if abs(b) > 512:
            raise NotImplementedError
        return function(a, b)

    return call


_OPERATORS = "add sub mul truediv floordiv mod and_ or_ not_ neg abs rshift eq ne lt le gt ge"
_HELPERS: dict[str, Callable[..., Any]] = {
    **{f"_operator.{name}": getattr(operator, name) for name in _OPERATORS.split()},
    "_operator.pow": _bounded(operator.pow),
    "_operator.lshift": _bounded(operator.lshift),
    "math.trunc": math.trunc,
    "math.ceil": math.ceil,
    "math.floor": math.floor,
    "builtins.round": round,
    "torch.sym_int": int,
    "torch.sym_float": float,
    "torch.sym_not": operator.not_,
    "torch.sym_max": max,
    "torch.sym_min": min,
    "torch.sym_ite": lambda condition, then, otherwise: then if condition else otherwise,
    "torch._sym_sqrt": math.sqrt,
}


class Concrete(Struct, frozen=True):
    """A tensor's info at one point."""

    dtype: str
    sizes: tuple[int, ...]
    device: str
    strides: tuple[int, ...] | None = None


class Constant(Struct, frozen=True):
    """A dtype, layout, memory format or device, by its name."""

    kind: str
    name: str


class Ambient(Struct, frozen=True):
    """The settings under which a node runs."""

    # Pairs of a device type and a dtype.
    autocast: tuple[tuple[str, str], ...] = ()
    default_dtype: str = "float32"

    def with_autocast(self, device: str, dtype: str | None, enabled: bool) -> "Ambient":
        others = tuple(pair for pair in self.autocast if pair[0] != device)
        chosen = ((device, dtype or ("bfloat16" if device == "cpu" else "float16")),) if enabled else ()
        return Ambient(others + chosen, self.default_dtype)


class UndecidableError(Exception):
    pass


class RefusedError(Exception):
    """The operator refuses its arguments."""


def warm_up() -> None:
    with Faker() as faker:
        ones = Concrete("float32", (2, 2), "cpu")
        faker.call(torch.ops.aten.addmm.default, [ones] * 3, {}, Ambient())


def function_for(callee: Callee) -> Callable[..., Any] | None:
    """The installed torch's function for a name that the catalog knows."""
    if callee.kind == "helper":
        return _HELPERS.get(callee.name)
    if callee.op is None or not callee.name.startswith(_NAMESPACES) or callee.name.startswith(_NEVER_CALLED):
        return None
    if callee.op.provider and callee.op.provider.startswith("torch."):
        import_module(callee.op.provider)
    namespace, packet, overload = callee.op.name.split(".")
    function = getattr(getattr(getattr(torch.ops, namespace), packet, None), overload, None)
    qualified = f"{namespace}::{packet}.{overload}".removesuffix(".default")
    # An operator that is not in the dispatcher would run for real.
    is_dispatched = torch._C._dispatch_has_kernel(qualified) or packet in ("sym_size", "sym_numel")
    return function if is_dispatched else None


def as_python_call(overload: Any, given: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """Arguments by name, as the installed torch takes them: positionally up to the first that is left out."""
    parameters = overload._schema.arguments
    if not given.keys() <= {parameter.name for parameter in parameters}:
        raise UndecidableError
    leading = list(takewhile(lambda parameter: parameter.name in given and not parameter.kwarg_only, parameters))
    kwargs = dict(given)
    return [kwargs.pop(parameter.name) for parameter in leading], kwargs


class Faker(ExitStack):
    """Holds a fake mode, and keeps torch from logging or warning about calls that we expect may fail."""

    def __enter__(self) -> "Faker":
        self._mode = fake_tensor.FakeTensorMode(allow_fallback_kernels=False)
        self._mode.cache_enabled = False
        self.enter_context(warnings.catch_warnings(action="ignore"))
        self.enter_context(torch.no_grad())
        for logger in map(logging.getLogger, _LOGGERS):
            self.callback(setattr, logger, "disabled", logger.disabled)
            logger.disabled = True
        return self

    def call(self, function: Callable[..., Any], args: list[Any], kwargs: Mapping[str, Any], ambient: Ambient) -> Any:
        """What the call gives, with each tensor as a `Concrete`."""
        with self._mode:
            try:
                args, kwargs = self._built(args), {name: self._built(value) for name, value in kwargs.items()}
                settings = _applied(ambient)
            except (RuntimeError, AssertionError, TypeError, ValueError, ImportError, AttributeError) as error:
                raise UndecidableError from error
            try:
                with settings:
                    return _described(function(*args, **kwargs))
            except _UNDECIDABLE as error:
                raise UndecidableError from error
            except Exception as error:
                if "CUDA" in str(error) or "NVIDIA" in str(error):
                    raise UndecidableError from error
                raise RefusedError(str(error).strip().partition("\n")[0] or type(error).__name__) from error

    def _built(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._built(item) for item in value]
        if isinstance(value, Constant):
            return torch.device(value.name) if value.kind == "device" else _constant(value.name)
        if not isinstance(value, Concrete):
            return value
        with fake_tensor.unset_fake_temporarily():
            options: dict[str, Any] = {"dtype": _constant(value.dtype), "device": "meta"}
            if value.strides is None:
                meta = torch.empty(value.sizes, **options)
            else:
                meta = torch.empty_strided(value.sizes, value.strides, **options)
            return fake_tensor.FakeTensor(self._mode, meta, torch.device(value.device))


def _constant(name: str) -> Any:
    constant = vars(torch).get(name)
    if not isinstance(constant, torch.dtype | torch.layout | torch.memory_format):
        raise ValueError(name)
    return constant


def _applied(ambient: Ambient) -> ExitStack:
    """Set directly, since `torch.autocast` switches itself off for a device that this host lacks."""
    with ExitStack() as undo:
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(_constant(ambient.default_dtype))
        for device, dtype in ({"cpu": None, "cuda": None} | dict(ambient.autocast)).items():
            undo.callback(torch.set_autocast_enabled, device, torch.is_autocast_enabled(device))
            torch.set_autocast_enabled(device, dtype is not None)
            if dtype:
                undo.callback(torch.set_autocast_dtype, device, torch.get_autocast_dtype(device))
                torch.set_autocast_dtype(device, _constant(dtype))
        return undo.pop_all()


def _described(result: Any) -> Any:
    if isinstance(result, list | tuple):
        return [_described(item) for item in result]
    if isinstance(result, torch.Tensor):
        return Concrete(str(result.dtype).removeprefix("torch."), tuple(result.shape), str(result.device))
    return result


def installed_release() -> str:
    return str(torch.__version__)
