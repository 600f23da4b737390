"""Values for a program's symbols that its ranges and guards admit, chosen the same way on every run."""

import random
from collections.abc import Iterator

from pt2check.program.symbolic import Number, Point
from pt2check.summary.interface import UNENFORCED_MIN, Interface

_SMALL = 40
_RANDOM_TRIES = 200
# Beyond any real size, and small enough that a product of a few stays within 64 bits.
_LARGE = 1 << 14


def nearby_points(interface: Interface) -> Iterator[Point]:
    """Admitted points near the hints. The first moves every symbol that it can, each by another step."""
    hints = _integer_hints(interface)
    candidates = [
        _one_by_one(interface, hints),
        *({symbol: hints[symbol] * factor for symbol in hints} for factor in (2, 3, 4)),
        *({symbol: hints[symbol] + step for symbol in hints} for step in (1, -1, 2, -2)),
    ]
    yield from _admitted(interface, iter(candidates))


def _one_by_one(interface: Interface, hints: dict[str, int]) -> dict[str, int]:
    point = dict(hints)
    for i, (symbol, hint) in enumerate(sorted(hints.items())):
        steps = [2 * i + 1, *(sign * step for step in range(1, _SMALL) for sign in (1, -1)), hint]
        moved = (point | {symbol: hint + step} for step in steps)
        point = next((candidate for candidate in moved if _is_admitted(interface, candidate)), point)
    return point


def spread_points(interface: Interface, telling: set[int]) -> Iterator[Point]:
    """Admitted points all over the ranges: small sizes, the ends, the `telling` values, and mixtures of them."""
    hints = _integer_hints(interface)
    choices = {}
    for symbol, hint in sorted(hints.items()):
        bounds = interface.program.ranges.get(symbol)
        ends = [end for end in (bounds.min, bounds.max) if end is not None] if bounds else []
        around = {value + step for value in (hint, 2 * hint, _LARGE, *ends, *telling) for step in (-1, 0, 1)}
        choices[symbol] = [v for v in sorted({*range(_SMALL), *around}) if bounds is None or v in bounds] or [hint]

    def candidates() -> Iterator[dict[str, int]]:
        for symbol, values in choices.items():
            yield from (hints | {symbol: value} for value in values)
        yield from (dict.fromkeys(hints, value) for value in range(_SMALL))
        generator = random.Random(0)
        for _ in range(_RANDOM_TRIES if len(choices) > 1 else 0):
            yield {symbol: generator.choice(values) for symbol, values in choices.items()}

    yield interface.hints
    yield from _admitted(interface, candidates())


def _integer_hints(interface: Interface) -> dict[str, int]:
    return {symbol: hint for symbol, hint in interface.hints.items() if type(hint) is int}


def _admitted(interface: Interface, candidates: Iterator[dict[str, int]]) -> Iterator[Point]:
    seen = {frozenset(interface.hints.items())}
    for candidate in candidates:
        point: dict[str, Number] = {**interface.hints, **candidate}
        if frozenset(point.items()) not in seen and _is_admitted(interface, candidate):
            seen.add(frozenset(point.items()))
            yield point


def _is_admitted(interface: Interface, candidate: dict[str, int]) -> bool:
    """Tracing assumes that a size is at least 2, so the records say nothing about a smaller one."""
    moved = (value for symbol, value in candidate.items() if value != interface.hints[symbol])
    return all(value >= UNENFORCED_MIN for value in moved) and not interface.refusal({**interface.hints, **candidate})
