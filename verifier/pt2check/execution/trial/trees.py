"""Between a caller's nested arguments or results and a program's flat ones. No name in a treespec is imported."""

import json
from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping
from typing import Any

from torch.utils import _pytree as pytree

from pt2check.common.text import counted
from pt2check.program.findings import listing, quote
from pt2check.program.model import CallSignature, Program
from pt2check.program.treespec import DICT, LIST, MAPPINGS, NAMEDTUPLE, TUPLE, Tree

_SEQUENCES: dict[str | None, Any] = {TUPLE: tuple, LIST: list, "collections.deque": deque}


class NestingError(ValueError):
    """A value does not nest as the treespec says, or we cannot build one that does."""


def specs_of(program: Program) -> tuple[Tree, Tree]:
    """The `in_spec` and the `out_spec`, which a program that passed the static check has."""
    match program.root:
        case CallSignature(in_spec=Tree() as in_spec, out_spec=Tree() as out_spec):
            return in_spec, out_spec
    raise NestingError("the program has no signature")


def flat(tree: Tree, value: Any, path: str) -> list[Any]:
    """The leaves of a value, in the order of the tree's."""
    if tree.type is None:
        return [value]
    children = _children(tree, value, path)
    below = zip(tree.accessors(), tree.children, children, strict=True)
    return [leaf for accessor, subtree, child in below for leaf in flat(subtree, child, path + accessor)]


def _children(tree: Tree, value: Any, path: str) -> list[Any]:
    keys = tree.keys
    if isinstance(value, Mapping) and keys is not None and all(isinstance(key, str | int) for key in keys):
        if set(value) != set(keys):
            given, expected = listing(list(value)) or "none", listing(keys) or "none"
            raise NestingError(f"{quote(path)} has the keys {given}, where the program has {expected}")
        return [value[key] for key in keys]
    children = pytree.tree_leaves(value, is_leaf=lambda child: child is not value)
    if len(children) == 1 and children[0] is value:
        raise NestingError(
            f"{quote(path)} is a {quote(type(value).__name__)}, where the program has a {quote(tree.class_name)}"
        )
    if len(children) != len(tree.children):
        raise NestingError(
            f"{quote(path)} has {counted(len(children), 'item')}, where the program has {len(tree.children)}"
        )
    return children


def nested(tree: Tree, leaves: Iterator[Any]) -> Any:
    """A class is built only if the caller's process has registered it with torch."""
    if tree.type is None:
        return next(leaves)
    children = [nested(child, leaves) for child in tree.children]
    if tree.type in _SEQUENCES:
        return _SEQUENCES[tree.type](children)
    if any(Tree(tree.type, tree.context).imports()) and tree.type != "collections.defaultdict":
        raise NestingError(f"building a {quote(tree.class_name)} would import a name from the file")
    if tree.type in MAPPINGS:
        items = zip(tree.keys or (), children, strict=True)
        return dict(items) if tree.type == DICT else OrderedDict(items)
    cls = pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE.get(tree.class_name or "")
    if cls is None:
        raise NestingError(f"this process has not registered {quote(tree.class_name)}")
    if tree.type == NAMEDTUPLE:
        return cls(*children)
    context, read_context = tree.context, pytree.SUPPORTED_SERIALIZED_TYPES[cls].from_dumpable_context
    if read_context:
        context = read_context(context if isinstance(context, str | dict) else json.dumps(context))
    return pytree.SUPPORTED_NODES[cls].unflatten_fn(children, context)
