"""Treespecs: how the flat inputs and outputs nest into the caller's tuples, dicts and classes."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from pt2check.common.text import counted

TUPLE = "builtins.tuple"
LIST = "builtins.list"
DICT = "builtins.dict"
NAMEDTUPLE = "collections.namedtuple"
DEFAULTDICT = "collections.defaultdict"
MAPPINGS = frozenset({DICT, "collections.OrderedDict", DEFAULTDICT, "torch.fx.immutable_collections.immutable_dict"})
# torch reads the context of these types as JSON. A registered class can bring a reader of its own.
_JSON_CONTEXTS = (MAPPINGS - {DEFAULTDICT}) | {TUPLE, LIST, "collections.deque"}


class TreeError(ValueError):
    """The text is no treespec."""


class Tree(Struct, frozen=True):
    """A container, or a leaf if it has no type."""

    type: str | None = None
    context: Any = None
    children: tuple["Tree", ...] = ()

    @property
    def class_name(self) -> str | None:
        """The name under which the type must be registered."""
        return self.context if self.type == NAMEDTUPLE and isinstance(self.context, str) else self.type

    @property
    def keys(self) -> list[Any] | None:
        """The keys of a mapping or a model output, or the fields of a dataclass."""
        match self.context:
            case {"dict_context": list(keys)} if self.type == DEFAULTDICT:
                return keys
            case list(keys) if self.type in MAPPINGS:
                return keys
            case [list(keys), list()] | list(keys) if len(keys) == len(self.children) and _all_text(keys):
                return keys
        return None

    def accessors(self) -> list[str]:
        """How Python code reaches each child."""
        keys = self.keys
        if keys is None or len(keys) != len(self.children):
            return [f"[{index}]" for index in range(len(self.children))]
        if self.type in MAPPINGS:
            return [f"[{key.get('name') if isinstance(key, dict) else repr(key)}]" for key in keys]
        return [f".{key}" for key in keys]

    def walk(self, path: str = "") -> Iterator[tuple[str, "Tree"]]:
        """Each subtree with its path, with the leaves in the order of the flat values."""
        pending = [(path, self)]
        while pending:
            path, tree = pending.pop()
            yield path, tree
            if tree.children:
                below = zip(tree.accessors(), tree.children, strict=True)
                pending += reversed([(path + accessor, child) for accessor, child in below])

    def subtrees(self) -> Iterator["Tree"]:
        """In the same order, without the cost of their paths."""
        pending = [self]
        while pending:
            tree = pending.pop()
            yield tree
            pending += tree.children[::-1]

    @property
    def leaves(self) -> int:
        return sum(tree.type is None for tree in self.subtrees())

    @property
    def problem(self) -> str | None:
        """Why no value could have this structure."""
        for tree in self.subtrees():
            if tree.type in MAPPINGS and (tree.keys is None or len(tree.keys) != len(tree.children)):
                keys, children = counted(len(tree.keys or ()), "key"), counted(len(tree.children), "child", "children")
                return f"has a dict with {keys} and {children}"
            if tree.type in (TUPLE, LIST) and tree.context is not None:
                return f"has a `{tree.type}` with a context, which no real one has"
        return None

    def imports(self) -> Iterator[str]:
        """The names that torch imports while it reads the contexts, as `module.Name`."""
        pending = [tree.context for tree in self.subtrees()]
        while pending:
            context = pending.pop()
            if isinstance(context, list):
                pending += context
            elif isinstance(context, dict):
                pending += context.values()
                if "default_factory_module" in context:
                    yield f"{context['default_factory_module']}.{context.get('default_factory_name')}"
                if "__enum__" in context:
                    yield str(context.get("fqn")).replace(":", ".")
                if "_t" in context and "p" in context:
                    yield str(context["p"]).replace(":", ".")


def _all_text(keys: list[Any]) -> bool:
    return all(isinstance(key, str) for key in keys)


def parse_tree(text: str, deepest: int) -> Tree:
    """Raises RecursionError for a tree that nests past `deepest`."""
    try:
        document = json.loads(text)
    except ValueError as error:
        raise TreeError(f"it is not JSON ({error})") from None
    match document:
        case [1, root]:
            return _convert(root, deepest)
    raise TreeError("it is not a list of the protocol number 1 and a tree")


def _convert(node: object, depth_left: int) -> Tree:
    if depth_left == 0:
        raise RecursionError
    match node:
        case {"type": None, "context": None, "children_spec": []}:
            return Tree()
        case {"type": str(name), "context": context, "children_spec": list(children)}:
            return Tree(name, _context(name, context), tuple(_convert(child, depth_left - 1) for child in children))
    raise TreeError("a node is neither a leaf nor a `type` with its `context` and `children_spec`")


def _context(name: str, context: Any) -> Any:
    if name == NAMEDTUPLE:
        return context
    try:
        return json.loads(context)
    except (TypeError, ValueError):
        if name in _JSON_CONTEXTS:
            raise TreeError(f"the context of a `{name}` is not JSON in a string") from None
        return context
