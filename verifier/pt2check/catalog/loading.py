"""Which release can read which file."""

import msgspec

from .releases import Release


class Traits(msgspec.Struct, frozen=True):
    """The facts about a file that decide whether a release can read it."""

    writer: Release | None
    layout: str
    """`flat`, `executorch`, `archive-pickled` (2.8), `archive` (2.9 on), `json` (a bare program) or `live`."""
    schema: tuple[int, int]
    features: frozenset[str]


def obstacles(traits: Traits, target: Release) -> list[str]:
    """One sentence for each reason why `target` cannot read such a file."""
    if traits.layout == "executorch":
        return [f"torch {target[0]}.{target[1]} cannot read the layout that `executorch.exir.save` writes"]
    return []
