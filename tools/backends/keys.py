"""Finds the traits on which a failure depends. No site that worked may have them all."""

from collections.abc import Iterable, Iterator, Sequence

from pt2check.catalog.backends import ABSENT

# Traits with their values. Every trait that any probe of the operator has is there, if only as absent.
Key = frozenset[tuple[str, str]]

# The details of an argument that vary from probe to probe by chance, and seldom matter.
_INCIDENTAL = ("rank", "value", "axis", "length", "shapes_differ", "sized", "few_rows")
# Traits that say how shapes relate, which leaves nothing for the single ranks and lengths to add.
_RELATIONS = {"grouped_heads", "src_exceeds_index", "result.empty", "dims.exceeds_rank", "repeats.exceeds_rank"}
# Arguments that take their dtype from another, and that a call may leave out or give as a number.
_FOLLOWERS = ("bias", "weight", "running_mean", "running_var", "attn_mask", "other")


def filled(traits: Key, names: set[str]) -> Key:
    return traits | {(name, ABSENT) for name in names - {name for name, _ in traits}}


def _is_incidental(name: str) -> bool:
    return name.rpartition(".")[2] in _INCIDENTAL


def _novel(traits: Key, worked: Sequence[Key]) -> Key:
    """Those that no site that worked has, which makes them the likeliest causes."""
    return traits.difference(*worked)


def shared_traits(failed: Sequence[Key], worked: Sequence[Key]) -> Iterator[tuple[Key, list[Key]]]:
    """Failures with one complaint, in groups: what each group has in common, which nothing that worked has."""
    left = list(failed)
    while left:
        common, group = left[0], [left[0]]
        for other in sorted(left[1:], key=lambda other: -len(other & group[0])):
            if not worked or _keeps_the_cause(common, other, worked):
                common &= other
                group.append(other)
        yield common, group
        left = [key for key in left if key not in group]


def _keeps_the_cause(one: Key, other: Key, worked: Sequence[Key]) -> bool:
    """Two dtypes may each be a cause, and what the two calls share is then innocent, though it never worked."""
    shared = one & other
    if any(shared <= good for good in worked):
        return False
    novel_arguments = {name for name, _ in _novel(shared, worked)}
    return all(name.rpartition(".")[0] in novel_arguments for name, _ in _novel(one ^ other, worked))


def telling_traits(common: Key, worked: Sequence[Key]) -> Key:
    """All in which the failures differ from the most similar site that worked, and so on until none is left."""
    key: Key = frozenset()
    while contradicting := [good for good in worked if key <= good]:
        differences = (common - good for good in contradicting)
        key |= min(differences, key=lambda traits: (len(traits), sorted(traits)))
    novel = _novel(key, worked)
    for trait in sorted(key):
        smaller = key - {trait}
        if _is_dispensable(*trait, dict(smaller), novel) and not any(smaller <= good for good in worked):
            key = smaller
    # A failure in an unusual dtype says nothing about the usual one.
    return key | {(name, value) for name, value in common if name == "self.dtype" and value not in ("float32", ABSENT)}


def _is_dispensable(name: str, value: str, others: dict[str, str], novel: Key) -> bool:
    """Whether a trait only follows from another in the key, or came by chance beside a likelier cause."""
    owner, _, detail = name.rpartition(".")
    if _RELATIONS & others.keys() and name not in others and "dtype" not in name:
        return True
    if name == "result.rank" and any(other.endswith("rank") for other in others):
        return True
    # The result's dtype stays, since it tells a call in one dtype from one that promotes to another.
    if detail == "dtype" and owner in _FOLLOWERS and others.get("result.dtype") == value:
        return any(other.endswith(".dtype") and other != "result.dtype" for other in others)
    if value == ABSENT and (owner in others or "kind" in others):
        return True
    if detail.startswith("dynamic_") and "true" in (others.get("dim.dynamic"), others.get("dims.dynamic")):
        return True
    has_likely_cause = any(
        not _is_incidental(cause) or (cause, how) == ("pad.value", "negative") for cause, how in novel
    )
    return has_likely_cause and (name, value) not in novel and (_is_incidental(name) or owner in others)


def plausible_traits(common: Key, probes: int, lacks_kernel: bool) -> Key:
    """For an operator that never worked, so that nothing shows which traits matter.

    If it decomposes into one that is missing, only its modes can. After a single probe, any trait may.
    """
    if lacks_kernel:
        plain = ("tensor", "list", "int", "float", "none", "true", "false", ABSENT)
        return frozenset((name, value) for name, value in common if "." not in name and value not in plain)
    said = {(name, value) for name, value in common if value != "tensor" and ("." not in name or value != ABSENT)}
    return frozenset((name, value) for name, value in said if probes == 1 or not _is_incidental(name))


def names_a_cause(key: Key) -> bool:
    """Whether the key has more than what any call may have by chance."""
    return any(not _is_incidental(name) and name != "constant" and value != "float32" for name, value in key)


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
