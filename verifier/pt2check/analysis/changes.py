"""How the types and sizes of a program's inputs and outputs differ from its baseline's.

Symbols mean nothing across two exports. So sizes are compared through calls: a point of the old program gives each
input its sizes, and those give the new program's symbols their values.
"""

from collections import ChainMap
from functools import cached_property
from itertools import chain, islice

from pt2check.analysis.interface import Interface, Port, enforced, solve
from pt2check.analysis.matching import match_inputs
from pt2check.analysis.sampling import NewSizes, nearby_points, spread_of_sizes
from pt2check.common.grouping import grouped
from pt2check.program.findings import quote
from pt2check.program.symbolic import Number, Point, is_data_dependent, subexpressions
from pt2check.program.values import Scalar, Symbolic, Tensor, shapes_conflict, value_at

_OUTPUT_CALLS = 4

# What changed, and at which of the new program's inputs.
Change = tuple[Port | None, str]
# One of the new program's inputs, the number of a dimension, and its old and new size.
_Dimension = tuple[Port, int, Number | Symbolic, Number | Symbolic]


def type_change(old: Port, new: Port) -> str | None:
    """A change that shows without knowing what the symbols stand for."""
    a, b = old.value, new.value
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        changed = a.dtype != b.dtype or shapes_conflict(a, b)
    else:
        changed = _kind(old) != _kind(new)
    return f"was {_described(old)}, and is now {_described(new)}" if changed else None


def constant_change(old: Port, new: Port) -> str | None:
    if old.value is None and new.value is None and repr(old.argument.value) != repr(new.argument.value):
        return f"was fixed at {quote(old.argument)}, and is now fixed at {quote(new.argument)}"
    return None


def _kind(port: Port) -> str:
    return port.value.type if isinstance(port.value, Scalar) else port.argument.kind


def _described(port: Port) -> str:
    return str(port.value) if port.value else quote(port.argument)


def _sizes(port: Port) -> tuple[Number | Symbolic, ...]:
    """An integer input may be constant in one version and dynamic in the other."""
    return (port.argument.value,) if port.argument.kind == "int" else port.sizes


class SizeComparison:
    def __init__(self, old: Interface, new: Interface) -> None:
        self._old = old
        self._new = new
        pairs = [(a, b) for a, b in match_inputs(old, new).pairs if not type_change(a, b) and not constant_change(a, b)]
        self._dimensions: list[_Dimension] = [
            (port, i, *sizes) for a, port in pairs for i, sizes in enumerate(zip(_sizes(a), _sizes(port), strict=False))
        ]

    def narrowings(self) -> list[Change]:
        """The dimensions that became static, or whose range shrank."""
        changes: list[Change] = []
        for port, i, old, new in self._dimensions:
            if not isinstance(old, Symbolic):
                continue
            before = self._old.bounds_of(old)
            if not isinstance(new, Symbolic):
                changes.append((port, f"{_title(port, i)} was dynamic, and is now fixed at {new}"))
                continue
            after = self._new.bounds_of(new)
            a, b = enforced(before), enforced(after)
            rose = b.min is not None and (a.min is None or a.min < b.min)
            fell = b.max is not None and (a.max is None or a.max > b.max)
            if rose or fell:
                changes.append((port, f"the range of {_title(port, i)} shrank from {before} to {after}"))
        return changes

    def counterexamples(self) -> list[Change]:
        """The first call that the old program accepts and the new one refuses, if the search finds one."""
        telling = {part for c in self._new.conditions for part in subexpressions(c.expr) if type(part) is int}
        suspects = filter(self._may_refuse, spread_of_sizes(self._old, telling))
        for point in chain([self._old.hints], (self._old.hints | new_sizes for new_sizes in suspects)):
            if refusal := self._refusal(point):
                return [(refusal[0], f"{refusal[1]}, so it refuses a call that worked: {self._call(point)}")]
        return []

    def output_change(self, old: Port, new: Port) -> str | None:
        """Whether an output has other sizes for some call that both programs accept."""
        for a, b in zip(old.sizes, new.sizes, strict=False):
            from_data = isinstance(b, Symbolic) and any(map(is_data_dependent, b.formula.symbols))
            values = [(value_at(a, before), value_at(b, after)) for before, after in self._shared_calls]
            if (from_data and isinstance(a, int)) or any(x != y and None not in (x, y) for x, y in values):
                return f"was {old.value}, and is now {new.value}"
        return None

    @cached_property
    def _shared_calls(self) -> list[tuple[Point, Point]]:
        points = (point for point in (self._old.hints, *nearby_points(self._old)) if not self._refusal(point))
        return [(point, _translate(point, self._distinct)) for point in islice(points, _OUTPUT_CALLS)]

    @cached_property
    def _distinct(self) -> list[_Dimension]:
        """Of the dimensions with the same old and new size, the first stands for all."""
        return [first for first, *_ in grouped((dimension[2:], dimension) for dimension in self._dimensions).values()]

    @cached_property
    def _using(self) -> dict[tuple[str, str], list[int]]:
        """The positions of the distinct dimensions that have each old or new symbol."""
        return grouped(
            ((side, symbol), i)
            for i, (_, _, old, new) in enumerate(self._distinct)
            for side, size in (("old", old), ("new", new))
            for symbol in _symbols(size)
        )

    @cached_property
    def _sample_call(self) -> dict[str, Number]:
        return _translate(self._old.hints, self._distinct)

    def _may_refuse(self, new_sizes: NewSizes) -> bool:
        """Given that the new program takes the old sample's sizes, only what the new sizes reach can refuse it."""
        reached: set[int] = set()
        pending = [("old", symbol) for symbol in new_sizes]
        while pending:
            for i in set(self._using.get(pending.pop(), ())) - reached:
                reached.add(i)
                pending += [("new", symbol) for symbol in _symbols(self._distinct[i][3])]
        point, dimensions = ChainMap(new_sizes, self._old.hints), [self._distinct[i] for i in sorted(reached)]
        translated = _translate(point, dimensions)
        everywhere = ChainMap(translated, self._sample_call)
        return bool(self._mismatch(point, translated, dimensions) or self._new.refusal(everywhere, translated))

    def _refusal(self, point: Point) -> Change | None:
        translated = _translate(point, self._distinct)
        if mismatch := self._mismatch(point, translated, self._distinct):
            return mismatch
        refusal = self._new.refusal(translated)
        return (None, f"the program now requires {quote(refusal)}") if refusal else None

    def _mismatch(self, point: Point, translated: Point, dimensions: list[_Dimension]) -> Change | None:
        for port, i, old, new in dimensions:
            size = value_at(old, point)
            if size is None or (taken := value_at(new, translated)) == size:
                continue
            if not isinstance(new, Symbolic):
                return port, f"{_title(port, i)} is now fixed at {new}"
            if taken is None and not new.formula.heads <= {"Add", "Mul"}:
                continue
            twins = (
                _title(other, j) for other, j, _, same in self._dimensions if same == new and (other, j) != (port, i)
            )
            rule = next((f"equal {twin}" for twin in twins if taken is not None), f"have the form {quote(new)}")
            return port, f"{_title(port, i)} must now {rule}"
        return None

    def _call(self, point: Point) -> str:
        dynamic = [port for port in self._old.inputs if any(isinstance(size, Symbolic) for size in port.sizes)]
        shown = (dynamic or self._old.inputs)[:4]
        return ", ".join(f"{port.label} {[value_at(size, point) for size in port.sizes]}" for port in shown)


def _translate(point: Point, dimensions: list[_Dimension]) -> dict[str, Number]:
    given = ((new, value_at(old, point)) for _, _, old, new in dimensions)
    return solve([(new.formula, size) for new, size in given if isinstance(new, Symbolic) and size is not None])


def _symbols(size: Number | Symbolic) -> frozenset[str]:
    return size.formula.symbols if isinstance(size, Symbolic) else frozenset()


def _title(port: Port, dimension: int) -> str:
    return f"dimension {dimension} of {quote(port.label)}" if isinstance(port.value, Tensor) else quote(port.label)
