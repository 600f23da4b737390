"""The names that each release keeps for itself in the module that it builds, and a few values that it accepts."""

from functools import cache
from typing import Literal

import msgspec

from . import store
from .releases import Release, expand, releases

Place = Literal["root", "inner"]
Cause = Literal["always", "operator", "infinity", "nan", "device", "quoted weight"]
Ability = Literal[
    "guards",
    "guard on *args",
    "guard on flat_args",
    "guard with inf",
    "nan input",
    "region without results",
    "default of a keyword",
    "float result",
    "while loop",
]


class _Reserved(msgspec.Struct, frozen=True):
    """The innermost values of the dicts are the releases for which their keys hold."""

    attributes: dict[Place, dict[str, str]]
    globals: dict[Cause, dict[str, str]]
    abilities: dict[Ability, str]
    device_types: frozenset[str]
    container_versions: list[int]


def nearest_release(release: Release | None) -> Release:
    """The measured release that stands in for any other. The newest stands in for an unknown one."""
    return min(max(release, releases()[0]), releases()[-1]) if release else releases()[-1]


@cache
def reserved_attributes(place: Place, release: Release) -> frozenset[str]:
    """What no submodule or weight can be called, in the root module or in one below it."""
    return frozenset(name for name, spans in _reserved().attributes[place].items() if release in expand(spans))


@cache
def globals_of_forward(release: Release) -> dict[str, Cause]:
    """The names that the source of `forward` reads, each with what in a program makes it do so."""
    by_cause = _reserved().globals.items()
    return {name: cause for cause, names in by_cause for name, spans in names.items() if release in expand(spans)}


def has_ability(ability: Ability, release: Release) -> bool:
    return release in expand(_reserved().abilities[ability])


def device_types() -> frozenset[str]:
    """Those of any release. A vendor's plug-in can add one more."""
    return _reserved().device_types


def container_versions() -> list[int]:
    """What torch's zip reader takes as an archive's `version`."""
    return _reserved().container_versions


@cache
def _reserved() -> _Reserved:
    return store.read("reserved.json", _Reserved)
