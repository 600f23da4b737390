"""What each converter was measured to do. `tools/backends` writes the tables, and each is read when first used."""

from collections.abc import Mapping
from functools import cache
from typing import Literal

import msgspec
from msgspec import Struct

from pt2check.catalog.store import read

# The value of a trait that a site does not have.
ABSENT = "absent"
# What stands in an operator's place for the values that enter and leave a program.
VALUE_ROLES = ("input", "output", "weight")

# The conversion fails; or it works, and then a call raises or gives other results than torch.
Effect = Literal["fails", "raises", "differs"]


class Obstacle(Struct, frozen=True, omit_defaults=True):
    """Something that goes wrong at each site of an operator that has certain traits."""

    effect: Effect
    stage: str
    reason: str
    # Each of these traits must have one of its values.
    when: dict[str, tuple[str, ...]] = {}
    # Other values of those traits, which were measured to work.
    instead: dict[str, tuple[str, ...]] = {}
    # The names of the table's remedies that were measured to work.
    remedies: tuple[str, ...] = ()
    # A dialect's own advice.
    help: str = ""

    def applies(self, traits: Mapping[str, str]) -> bool:
        return all(traits.get(name, ABSENT) in values for name, values in self.when.items())


class Measured(Struct, frozen=True, array_like=True):
    """What is known of one operator."""

    # The combinations of dtypes that converted, with static sizes and with dynamic ones.
    static: frozenset[str] = frozenset()
    dynamic: frozenset[str] = frozenset()
    obstacles: tuple[Obstacle, ...] = ()


class Converter(Struct, frozen=True):
    title: str
    # The steps that must work for a program to count as taken.
    recipe: str
    versions: dict[str, str]
    # The stage that refuses a custom operator.
    custom_stage: str
    # Advice by name, such as how to decompose first.
    remedies: dict[str, str]
    # The built-in dialect that the converter turns a program into, if there is one, and the stage that does so.
    lowers_to: str | None = None
    lowering_stage: str | None = None


@cache
def converters() -> Mapping[str, Converter]:
    """By the backend's name."""
    return read("backends.json", dict[str, Converter])


@cache
def _table(backend: str) -> dict[str, msgspec.Raw]:
    return read(f"backends/{backend}.json", dict[str, msgspec.Raw])


def measured(backend: str, op: str) -> Measured | None:
    """`op` is an operator, or one of `VALUE_ROLES`."""
    return _decoded(backend, op) if op in _table(backend) else None


@cache
def _decoded(backend: str, op: str) -> Measured:
    return msgspec.json.decode(_table(backend)[op], type=Measured)
