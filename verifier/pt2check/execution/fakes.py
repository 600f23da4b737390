"""Calling one operator on fake tensors, with a bound on the work that the file's numbers can ask for."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, cast

import torch
from msgspec import Struct
from msgspec.structs import replace
from torch._subclasses import fake_tensor

from pt2check.analysis.devices import PINS, device_type
from pt2check.catalog.callees import Callee
from pt2check.execution import operators
from pt2check.execution.failures import NO_DATA, torch_says
from pt2check.execution.operators import Ambient, BadArgumentsError, CannotCallError, Function, constant

# An exception of these kinds says that fake tensors cannot tell, not that the call is wrong.
_UNDECIDABLE = (
    fake_tensor.DynamicOutputShapeException,
    fake_tensor.DataDependentOutputException,
    fake_tensor.UnsupportedOperatorException,
    fake_tensor.UnsupportedFakeTensorException,
    NotImplementedError,
    MemoryError,
)
# Strides are never a reason to fail.
_READS_STRIDES = ("aten.sym_stride", "aten.sym_storage_offset", "aten.is_contiguous")
_PLAIN_VIEWS = ("view", "reshape", "unsqueeze", "squeeze", "transpose", "permute", "t", "expand", "slice", "select")
# On the CPU, meta tensors give for these what fake ones do, in a third of the time.
PLAIN_CALLS = frozenset(
    {
        *("add", "sub", "mul", "div", "neg", "pow", "rsqrt", "tanh", "sigmoid", "relu", "gelu", "silu", "cos", "sin"),
        *("eq", "ne", "le", "lt", "ge", "gt", "logical_not", "bitwise_and", "__and__", "where"),
        *("mm", "bmm", "addmm", "linear", "embedding", "cat", "clone", "mean", "any", "cumsum", "diff"),
        *("layer_norm", "softmax", "_softmax", "index"),
    }
)
_ALWAYS_THERE = ("cpu", "meta")
_LOGGERS = ("torch._subclasses.fake_tensor", "torch._subclasses.meta_utils")

_PLAIN = Ambient()

# An operator can loop over a size or a number, as an LSTM does over time, and call others in each round.
_MOST_INNER_CALLS = 5_000
# A list of this many fake tensors costs little to make, even if the node lists fewer.
_FEW_PIECES = 256
_MOST_DECIMALS = 1_000
_BY_SIZE = ("split", "split_copy", "unsafe_split")
_BY_COUNT = ("chunk", "unsafe_chunk")
_INTO_SECTIONS = ("tensor_split", "hsplit", "vsplit", "dsplit")


class Concrete(Struct, frozen=True, cache_hash=True):
    """A tensor's info at one point."""

    dtype: str
    sizes: tuple[int, ...]
    device: str
    strides: tuple[int, ...] | None = None


class TooManyPiecesError(CannotCallError):
    """An operator would cut a tensor into far more pieces than its node lists."""

    def __init__(self, pieces: int) -> None:
        super().__init__()
        self.pieces = pieces


def warm_up() -> None:
    with Faker() as faker:
        ones = Concrete("float32", (2, 2), "cpu")
        faker.call(torch.ops.aten.addmm.default, [ones] * 3, {}, Ambient())


def function_for(callee: Callee, *, old_writer: bool) -> Function | None:
    """Before 2.8, torch records an LSTM's state with a dimension too many. Such programs run."""
    if callee.name.startswith((*_READS_STRIDES, *PINS)) or (old_writer and callee.name.startswith("aten.lstm.")):
        return None
    return operators.function_for(callee)


def depends_on_storage(callee: Callee) -> bool:
    """A fake tensor of ours has a storage of its own, where the real one may be a view of a larger one."""
    return "as_strided" in callee.name or callee.name.startswith("aten.set")


class _BoundedMode(fake_tensor.FakeTensorMode):
    calls_left = 0
    most_pieces = 0

    def dispatch(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        # Fake tensors ask the mode for their device all the time.
        if func.namespace != "prim":
            self.calls_left -= 1
            if self.calls_left < 0 or _pieces(func, args) > self.most_pieces:
                raise CannotCallError
        return super().dispatch(func, types, args, kwargs or {})


def _pieces(function: Function, args: Sequence[Any]) -> int:
    """How many tensors a call makes, where a size or a number decides that. Otherwise 0."""
    name = getattr(function, "_opname", "")
    match args:
        case [torch.Tensor() as whole, *rest] if name in ("unbind", "unbind_copy"):
            return _length(whole, rest)
        case [torch.Tensor() as whole, int(size), *rest] if name in _BY_SIZE and size > 0:
            return -(-_length(whole, rest) // size)
        case [torch.Tensor() as whole, int(count), *rest] if name in _BY_COUNT and count > 0:
            length = _length(whole, rest)
            return -(-length // -(-length // count)) if length else count
        case [torch.Tensor(), int(count), *_] if name in _INTO_SECTIONS:
            return count
        case [torch.Tensor() as points, *_] if "histogramdd" in name and _length(points, [-1]) > _FEW_PIECES:
            raise CannotCallError
        case [torch.Tensor(), int(count), *_] if name == "combinations" and count > _FEW_PIECES:
            raise CannotCallError
    return 0


def _length(tensor: torch.Tensor, dimension: Sequence[Any]) -> int:
    index = dimension[0] if dimension else 0
    return tensor.shape[index] if isinstance(index, int) and -tensor.ndim <= index < tensor.ndim else 0


class Faker(ExitStack):
    """Holds a fake mode, and keeps torch from logging or warning about calls that we expect may fail."""

    def __enter__(self) -> "Faker":
        self._mode = _BoundedMode(allow_fallback_kernels=False)
        self._mode.cache_enabled = False
        self.enter_context(warnings.catch_warnings(action="ignore"))
        self.enter_context(torch.no_grad())
        for logger in map(logging.getLogger, _LOGGERS):
            self.callback(setattr, logger, "disabled", logger.disabled)
            logger.disabled = True
        return self

    def call(
        self, function: Function, args: list[Any], kwargs: Mapping[str, Any], ambient: Ambient, listed: int = 1
    ) -> Any:
        """What the call gives, with each tensor as a `Concrete`. `listed` is how many results its node has."""
        # Rounding computes a power of ten as a Python integer.
        if isinstance(decimals := kwargs.get("decimals"), int) and abs(decimals) > _MOST_DECIMALS:
            raise CannotCallError
        name = getattr(function, "_opname", None) if getattr(function, "namespace", None) == "aten" else None
        if name in _PLAIN_VIEWS and (view := _viewed(function, args, kwargs)):
            return view
        if name in PLAIN_CALLS and ambient == _PLAIN and (result := _on_meta(function, args, kwargs)):
            return result
        # Pinning needs an accelerator, and changes nothing that a record shows.
        if kwargs.get("pin_memory"):
            kwargs = {**kwargs, "pin_memory": False}
        try:
            return self._call(function, args, kwargs, ambient, listed)
        except (BadArgumentsError, CannotCallError) as error:
            devices = set(_devices_in([args, list(kwargs.values())]))
            if devices <= set(_ALWAYS_THERE) or isinstance(error, TooManyPiecesError) or self._mode.calls_left < 0:
                raise
            try:
                return self._call_elsewhere(devices, function, args, kwargs, ambient, listed)
            except BadArgumentsError:
                # The first refusal of a mix names the program's own devices, and not those that stood in.
                if len(devices) > 1 and isinstance(error, BadArgumentsError):
                    raise error from None
                raise

    def _call_elsewhere(
        self,
        devices: set[str],
        function: Function,
        args: list[Any],
        kwargs: Mapping[str, Any],
        ambient: Ambient,
        listed: int,
    ) -> Any:
        """Even for fake tensors, attention, recurrent layers and more ask a device that this host may lack.

        So devices that every host has take their places. Each has its own, so that a mix of devices is still refused.
        """
        absent = sorted(devices.difference(_ALWAYS_THERE))
        free = [device for device in _ALWAYS_THERE if device not in devices]
        if len(absent) > len(free):
            raise CannotCallError
        there = dict(zip(absent, free, strict=False))
        # Only the device knows what its autocast gives. We can still tell whether any dtype would do.
        is_cast = not dict(ambient.autocast).keys().isdisjoint(map(device_type, absent))
        args = _moved(args, there, widen=is_cast)
        kwargs = {name: _moved(value, there, widen=is_cast) for name, value in kwargs.items()}
        result = self._call(function, args, kwargs, replace(ambient, autocast=()), listed)
        if is_cast:
            raise CannotCallError
        return _moved(result, {stand_in: device for device, stand_in in there.items()})

    def _call(
        self, function: Function, args: list[Any], kwargs: Mapping[str, Any], ambient: Ambient, listed: int
    ) -> Any:
        mode = self._mode
        mode.most_pieces = _FEW_PIECES + listed
        mode.calls_left = _MOST_INNER_CALLS + 10 * (listed + sum(len(arg) for arg in args if isinstance(arg, list)))
        with mode:
            try:
                args, kwargs = self._built(args), {name: self._built(value) for name, value in kwargs.items()}
                settings = ambient.applied()
            except (RuntimeError, AssertionError, TypeError, ValueError, ImportError, AttributeError) as error:
                raise CannotCallError from error
            try:
                with settings:
                    if (pieces := _pieces(function, args)) > mode.most_pieces:
                        raise TooManyPiecesError(pieces)
                    return _described(function(*args, **kwargs))
            except CannotCallError:
                raise
            except _UNDECIDABLE as error:
                raise CannotCallError from error
            except Exception as error:
                if mode.calls_left < 0 or torch_says(NO_DATA, error, [args, list(kwargs.values())]):
                    raise CannotCallError from error
                raise BadArgumentsError.of(error) from error

    def _built(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._built(item) for item in value]
        if not isinstance(value, Concrete):
            return value
        with fake_tensor.unset_fake_temporarily():
            return fake_tensor.FakeTensor(self._mode, _meta(value), torch.device(value.device))


def _devices_in(value: Any) -> Iterator[str]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _devices_in(item)
    elif isinstance(value, Concrete | torch.device):
        yield _place(value.device if isinstance(value, Concrete) else str(value))


def _place(device: str) -> str:
    """One name for `cuda` and `cuda:0`."""
    return device.removesuffix(":0")


def _moved(value: Any, places: Mapping[str, str], *, widen: bool = False) -> Any:
    if isinstance(value, list | tuple):
        return [_moved(item, places, widen=widen) for item in value]
    if isinstance(value, torch.device):
        return torch.device(places.get(_place(str(value)), value))
    if not isinstance(value, Concrete):
        return value
    dtype = "float32" if widen and value.dtype in operators.AUTOCAST_DTYPES else value.dtype
    return replace(value, dtype=dtype, device=places.get(_place(value.device), value.device))


def _meta(tensor: Concrete) -> torch.Tensor:
    if tensor.strides is None:
        return torch.empty(tensor.sizes, dtype=constant(tensor.dtype), device="meta")
    return torch.empty_strided(tensor.sizes, tensor.strides, dtype=constant(tensor.dtype), device="meta")


def _viewed(function: Function, args: list[Any], kwargs: Mapping[str, Any]) -> Concrete | None:
    """A view is the same on every device, and far quicker to take of a meta tensor. None if that does not work."""
    match args:
        case [Concrete() as tensor, *rest]:
            with suppress(Exception):
                return replace(
                    cast(Concrete, _described(function(_meta(tensor), *rest, **kwargs))), device=tensor.device
                )
    return None


def _on_meta(function: Function, args: list[Any], kwargs: Mapping[str, Any]) -> Concrete | None:
    """None if a tensor is not on the CPU, or if the call fails: fake tensors then have the last word."""

    def built(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [built(item) for item in value]
        return _meta(value) if isinstance(value, Concrete) else value

    if set(_devices_in([args, list(kwargs.values())])) != {"cpu"}:
        return None
    with suppress(Exception), _PLAIN.applied():
        result = _described(function(*built(args), **{name: built(value) for name, value in kwargs.items()}))
        return replace(result, device="cpu") if isinstance(result, Concrete) else None
    return None


def _described(result: Any) -> Any:
    if isinstance(result, list | tuple):
        return [_described(item) for item in result]
    if isinstance(result, torch.Tensor):
        strides = result.stride() if result.layout == torch.strided else None
        return Concrete(str(result.dtype).removeprefix("torch."), tuple(result.shape), str(result.device), strides)
    return result


def installed_release() -> str:
    return str(torch.__version__)
