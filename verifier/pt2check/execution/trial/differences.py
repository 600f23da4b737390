"""How far one result is from another, and whether that is within the tolerance."""

import math
from typing import Any

import torch
from msgspec import Struct

from pt2check.analysis.context import Context
from pt2check.program.findings import quote
from pt2check_schemas.policy import Tolerance

# The default `rtol` and the least default `atol`, from the coarsest dtype to the finest.
_DEFAULTS = {
    "float8": (0.25, 0.05),
    "bfloat16": (5e-2, 1e-2),
    "float16": (1e-2, 1e-3),
    "float32": (1e-4, 1e-5),
    "float64": (1e-8, 1e-9),
}
_REAL_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
# So that a comparison needs little memory beside the results themselves.
_ELEMENTS_AT_ONCE = 1 << 20


class Difference(Struct, frozen=True):
    # Such as "differs by up to 0.5", to follow the name of an output.
    text: str
    is_past_tolerance: bool = True
    # NaN and other shapes count as infinite.
    size: float = math.inf


_NONE = Difference("is identical", False, 0.0)


class Comparer:
    def __init__(self, tolerance: Tolerance | None, *programs: Context) -> None:
        self._tolerance = tolerance or Tolerance()
        # Rounding in a coarse dtype shows in a result even if that is cast to a finer one.
        self._computed_in = {dtype for context in programs for dtype in context.usage.dtypes if dtype in _DEFAULTS}

    def difference(self, ours: Any, theirs: Any, *, same_dtype: bool) -> Difference:
        if not (isinstance(ours, torch.Tensor) and isinstance(theirs, torch.Tensor)):
            return self._of_scalars(ours, theirs)
        if ours.shape != theirs.shape or (same_dtype and ours.dtype != theirs.dtype):
            return Difference(f"is {_described(ours)}, not {_described(theirs)}")
        if ours.is_meta or theirs.is_meta:
            return _NONE
        ours, theirs = (tensor.detach().cpu().to_dense().reshape(-1) for tensor in (ours, theirs))
        pieces = list(zip(ours.split(_ELEMENTS_AT_ONCE), theirs.split(_ELEMENTS_AT_ONCE), strict=True))
        unequal, magnitude, largest = 0, 0.0, 0.0
        for error, expected in (_errors(*piece) for piece in pieces):
            unequal += len(error)
            magnitude += float(expected.sum())
            largest = max(largest, float(error.max()) if len(error) else 0.0)
        if not unequal:
            return _NONE
        rtol, atol = self._allowed({_name(ours), _name(theirs)}, typical=magnitude / unequal)
        past = sum(int((error > atol + rtol * expected).sum()) for error, expected in (_errors(*p) for p in pieces))
        amount = f"up to {largest:.3g}" if math.isfinite(largest) else "NaN or infinity"
        text = f"differs by {amount}, where values are about {magnitude / unequal:.3g}"
        if past:
            text += f"; {past:,} of {len(ours):,} are past the tolerance (rtol {rtol:.3g}, atol {atol:.3g})"
        return Difference(text, past > 0, largest)

    def _of_scalars(self, ours: Any, theirs: Any) -> Difference:
        if isinstance(ours, float) and isinstance(theirs, float):
            as_tensors = (torch.tensor(number, dtype=torch.float64, device="cpu") for number in (ours, theirs))
            return self.difference(*as_tensors, same_dtype=True)
        if isinstance(ours, torch.Tensor) or isinstance(theirs, torch.Tensor) or ours != theirs:
            return Difference(f"is {_described(ours)}, not {_described(theirs)}")
        return _NONE

    def _allowed(self, dtypes: set[str], typical: float) -> tuple[float, float]:
        """A sum that cancels has the error of its terms, so the default `atol` grows with the typical value."""
        floats = {_REAL_PARTS.get(dtype, "float8" if dtype.startswith("float8") else dtype) for dtype in dtypes}
        rtol, atol = 0.0, 0.0
        if not floats.isdisjoint(_DEFAULTS):
            rtol, atol = next(pair for dtype, pair in _DEFAULTS.items() if dtype in floats | self._computed_in)
        given = self._tolerance
        return (
            rtol if given.rtol is None else given.rtol,
            max(atol, rtol * typical) if given.atol is None else given.atol,
        )


def _errors(ours: torch.Tensor, theirs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """For each element that is not equal, its error and the size that it should have. A mask is equal, so left out."""
    wide = torch.complex128 if ours.is_complex() or theirs.is_complex() else torch.float64
    wide_ours, wide_theirs = ours.to(wide), theirs.to(wide)
    if ours.dtype == theirs.dtype == torch.int64:
        # A float cannot tell neighbouring large integers apart.
        unequal = ours != theirs
        return (wide_ours - wide_theirs)[unequal].abs().clamp(min=1), wide_theirs[unequal].abs()
    unequal = (wide_ours != wide_theirs) & ~(wide_ours.isnan() & wide_theirs.isnan())
    error = (wide_ours - wide_theirs)[unequal].abs().nan_to_num(math.inf, math.inf)
    return error, wide_theirs[unequal].abs().nan_to_num(0.0, 0.0)


def _name(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _described(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return f"{_name(value)}{list(value.shape)}"
    return quote(repr(value)) if isinstance(value, int | float | str | None) else f"a {quote(type(value).__name__)}"


def are_identical(ours: Any, theirs: Any) -> bool:
    return Comparer(None).difference(ours, theirs, same_dtype=True) is _NONE
