"""Values for a program's symbols that its ranges and guards admit, chosen the same way on every run.

A program can have hundreds of symbols. So a candidate names only the symbols that differ from the sample's sizes,
and only the ranges and guards that mention one of those are evaluated for it.
"""

import random
from collections import ChainMap
from collections.abc import Iterable, Iterator

from pt2check.analysis.interface import UNENFORCED_MIN, Interface
from pt2check.program.symbolic import Number, Point

_SMALL = 40
_RANDOM_TRIES = 200
# Beyond any real size, and small enough that a product of a few stays within 64 bits.
_LARGE = 1 << 14

# The symbols that differ from their hints, with their values.
NewSizes = dict[str, Number]


def nearby_points(interface: Interface) -> Iterator[Point]:
    """Admitted points near the hints. The first changes every symbol that it can, each by another step."""
    hints = _integer_hints(interface)
    candidates: list[Point] = [
        _one_by_one(interface, hints),
        *({symbol: hints[symbol] * factor for symbol in hints} for factor in (2, 3, 4)),
        *({symbol: hints[symbol] + step for symbol in hints} for step in (1, -1, 2, -2)),
    ]
    return (interface.hints | new_sizes for new_sizes in _admitted(interface, candidates))


def _one_by_one(interface: Interface, hints: dict[str, int]) -> Point:
    point = dict(interface.hints)
    for i, (symbol, hint) in enumerate(sorted(hints.items())):
        steps = [2 * i + 1, *(sign * step for step in range(1, _SMALL) for sign in (1, -1)), hint]
        candidates: Iterator[NewSizes] = ({symbol: hint + step} for step in steps)
        point |= next((new_sizes for new_sizes in candidates if _is_admitted(interface, new_sizes, point)), {})
    return {symbol: point[symbol] for symbol in hints}


def spread_of_sizes(interface: Interface, telling: set[int]) -> Iterator[NewSizes]:
    """Admitted sizes all over the ranges: small sizes, the ends, the `telling` values, and mixtures of them."""
    hints = _integer_hints(interface)
    choices = {}
    for symbol, hint in sorted(hints.items()):
        bounds = interface.program.ranges.get(symbol)
        ends = [end for end in (bounds.min, bounds.max) if end is not None] if bounds else []
        around = {value + step for value in (hint, 2 * hint, _LARGE, *ends, *telling) for step in (-1, 0, 1)}
        choices[symbol] = [v for v in sorted({*range(_SMALL), *around}) if bounds is None or v in bounds] or [hint]

    def candidates() -> Iterator[Point]:
        for symbol, values in choices.items():
            yield from ({symbol: value} for value in values)
        yield from (dict.fromkeys(hints, value) for value in range(_SMALL))
        generator = random.Random(0)
        for _ in range(_RANDOM_TRIES if len(choices) > 1 else 0):
            yield {symbol: generator.choice(values) for symbol, values in choices.items()}

    return _admitted(interface, candidates())


def _integer_hints(interface: Interface) -> dict[str, int]:
    return {symbol: hint for symbol, hint in interface.hints.items() if type(hint) is int}


def _admitted(interface: Interface, candidates: Iterable[Point]) -> Iterator[NewSizes]:
    seen = set()
    for candidate in candidates:
        new_sizes = {symbol: value for symbol, value in candidate.items() if value != interface.hints[symbol]}
        if (
            new_sizes
            and frozenset(new_sizes.items()) not in seen
            and _is_admitted(interface, new_sizes, interface.hints)
        ):
            seen.add(frozenset(new_sizes.items()))
            yield new_sizes


def _is_admitted(interface: Interface, new_sizes: NewSizes, start: dict[str, Number]) -> bool:
    """`start` is the hints, which a faulty program may refuse, or an admitted point."""
    point = ChainMap(new_sizes, start)
    return (
        # Tracing assumes that a size is at least 2, so the infos say nothing about a smaller one.
        min(new_sizes.values()) >= UNENFORCED_MIN
        and not any(demand.is_broken_at(point) for demand in interface.broken_by_hints)
        and not interface.refusal(point, new_sizes)
    )
