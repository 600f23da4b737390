"""The sample inputs as inert data, and how they line up with the program's `in_spec`."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from pt2check.program.findings import counted, listing, quote
from pt2check.program.model import Container, Sample, Stored, Unseen
from pt2check.program.treespec import LIST, MAPPINGS, NAMEDTUPLE, TUPLE, Tree

_SEQUENCES = frozenset({TUPLE, LIST, "collections.deque"})
BUILT_IN_CONTAINERS = MAPPINGS | _SEQUENCES


class MismatchError(ValueError):
    """The samples do not nest as the treespec says."""


class _Place(Struct):
    path: str
    tree: Tree
    sample: Sample


def flatten(samples: Sample, in_spec: Tree) -> list[Sample]:
    """One sample for each leaf of `in_spec`, in its order. Raises MismatchError.

    A class can bring a flatten function of its own, which we do not run. Where its attributes do not show its leaves,
    each of them is `Unseen`.
    """
    leaves: list[Sample] = []
    pending = [_Place("samples", in_spec, samples)]
    while pending:
        place = pending.pop()
        if place.tree.type is None:
            if isinstance(place.sample, Container) and place.sample.type in BUILT_IN_CONTAINERS:
                raise MismatchError(f"{quote(place.path)} is {describe(place.sample)}, where one value is expected")
            leaves.append(place.sample)
        elif (children := _children(place)) is None:
            leaves += [Unseen(str(place.tree.class_name))] * place.tree.leaves
        else:
            below = zip(place.tree.accessors(), place.tree.children, children, strict=True)
            pending += reversed([_Place(place.path + accessor, tree, child) for accessor, tree, child in below])
    return leaves


def _children(place: _Place) -> list[Sample] | None:
    """The sample for each child of a tree, or None if only the class's own code could tell."""
    tree, sample = place.tree, place.sample
    if isinstance(sample, Unseen):
        return None
    if tree.type in BUILT_IN_CONTAINERS:
        return _children_of_built_in(place)
    if not isinstance(sample, Container) or sample.type in BUILT_IN_CONTAINERS:
        raise MismatchError(f"{quote(place.path)} is {describe(sample)}, where a {quote(tree.class_name)} is expected")
    if tree.type == NAMEDTUPLE and sample.keys is None and len(sample.children) == len(tree.children):
        return sample.children
    return _by_key(sample, tree.keys)


def _children_of_built_in(place: _Place) -> list[Sample]:
    tree, sample = place.tree, place.sample
    if not isinstance(sample, Container) or (sample.keys is not None) != (tree.type in MAPPINGS):
        raise MismatchError(f"{quote(place.path)} is {describe(sample)}, where a {quote(tree.type)} is expected")
    if len(sample.children) != len(tree.children):
        found, expected = counted(len(sample.children), "item"), len(tree.children)
        raise MismatchError(f"{quote(place.path)} has {found}, where the program takes {expected}")
    if sample.keys is None:
        return sample.children
    if not all(isinstance(key, str | int) for key in sample.keys):
        # JSON has no such keys, so that the treespec spells them in another way.
        return sample.children
    if (children := _by_key(sample, tree.keys)) is None:
        found, expected_keys = listing(sample.keys), listing(tree.keys or [])
        raise MismatchError(f"{quote(place.path)} has the keys {found}, where the program takes {expected_keys}")
    return children


def _by_key(sample: Container, keys: list[Any] | None) -> list[Sample] | None:
    if keys is None or sample.keys is None or not all(isinstance(key, str | int) for key in keys):
        return None
    held = {key: child for key, child in zip(sample.keys, sample.children, strict=True) if isinstance(key, str | int)}
    return [held[key] for key in keys] if all(key in held for key in keys) else None


def containers(samples: Sample) -> Iterator[Container]:
    """Each container once. A pickle can hold one in many places."""
    pending, seen = [samples], set()
    while pending:
        sample = pending.pop()
        if isinstance(sample, Container) and id(sample) not in seen:
            seen.add(id(sample))
            yield sample
            pending += reversed(sample.children)


def describe(sample: Sample) -> str:
    """Such as "a tensor" or "a `builtins.list`"."""
    if isinstance(sample, Stored):
        return "a tensor"
    if isinstance(sample, Container | Unseen):
        return f"a {quote(sample.type)}"
    return quote(repr(sample))
