"""Finds the traits on which a failure depends. No site that worked may have them all."""

from collections.abc import Iterable, Iterator, Sequence

from pt2check.catalog.backends import ABSENT

# Traits with their values. Every trait that any probe of the operator has is there, if only as absent.
Key = frozenset[tuple[str, str]]

# Where an operator never worked, nothing shows which traits matter. These seldom do.
_INCIDENTAL = ("rank", "value", "axis", "length", "shapes_differ", "divides")


def filled(traits: Key, names: set[str]) -> Key:
    return traits | {(name, ABSENT) for name in names - {name for name, _ in traits}}


def shared_traits(failed: Sequence[Key], worked: Sequence[Key]) -> Iterator[tuple[Key, list[Key]]]:
    """Failures with one complaint, in groups: what each group has in common, which nothing that worked has."""
    left = list(failed)
    while left:
        common, group = left[0], [left[0]]
        for other in sorted(left[1:], key=lambda other: -len(other & group[0])):
            if not any(common & other <= good for good in worked):
                common &= other
                group.append(other)
        yield common, group
        left = [key for key in left if key not in group]


def telling_traits(common: Key, worked: Sequence[Key]) -> Key:
    """All in which the failures differ from the most similar site that worked, and so on until none is left."""
    key: Key = frozenset()
    while contradicting := [good for good in worked if key <= good]:
        key |= min(
            (common - good for good in contradicting), key=lambda differences: (len(differences), sorted(differences))
        )
    return _without_echoes(key, worked)


def _without_echoes(key: Key, worked: Sequence[Key]) -> Key:
    """Drop what only follows from another trait, such as the result's rank from the input's."""
    traits = dict(key)
    for name, value in sorted(key):
        owner, _, detail = name.rpartition(".")
        follows = owner == "result" and any(other.endswith(f".{detail}") and other != name for other in traits)
        follows |= bool(owner) and owner in traits and value == ABSENT
        follows |= detail.startswith("dynamic_") and "true" in (traits.get("dim.dynamic"), traits.get("dims.dynamic"))
        smaller = frozenset(item for item in traits.items() if item[0] != name)
        if follows and not any(smaller <= good for good in worked):
            del traits[name]
    return frozenset(traits.items())


def plausible_traits(common: Key, lacks_kernel: bool) -> Key:
    """For an operator that never worked. If it decomposes into one that is missing, only its modes can matter."""
    kept = {(name, value) for name, value in common if name.rpartition(".")[2] not in _INCIDENTAL}
    if lacks_kernel:
        plain = ("tensor", "list", "int", "float", "none", "true", "false", ABSENT)
        return frozenset((name, value) for name, value in kept if "." not in name and value not in plain)
    return frozenset(
        (name, value) for name, value in kept if value != "tensor" and ("." not in name or value != ABSENT)
    )


def alternatives(key: Key, common: Key, worked: Iterable[Key]) -> dict[str, tuple[str, ...]]:
    """Values of the key's traits that worked: those of the most similar site, or every dtype that did."""
    names = {name for name, _ in key}
    ranked = sorted(worked, key=lambda good: (len(common - good), sorted(good)))
    if not ranked:
        return {}
    changed = {name: value for name, value in ranked[0] - key if name in names}
    if all(name.endswith("dtype") for name in changed):
        fixed = frozenset(item for item in key if not item[0].endswith("dtype"))
        first = min(changed, key=lambda name: (name.startswith("result"), name != "self.dtype", name), default="")
        values = {dict(good).get(first, ABSENT) for good in ranked if fixed <= good} - {dict(key).get(first), ABSENT}
        if values:
            return {first: tuple(sorted(values))}
    return {name: (value,) for name, value in sorted(changed.items())}
