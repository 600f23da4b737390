"""The names that a file can make torch look up: pickle globals, pytree types and the heads of size expressions."""

from functools import cache

import msgspec

from . import store
from .releases import Release, expand


class _Names(msgspec.Struct, frozen=True):
    harmless: frozenset[str]
    pytrees: dict[str, str]
    size_functions: dict[str, str]


class _Libraries(msgspec.Struct, frozen=True):
    reviewed: dict[str, frozenset[str]]
    """Class names by module."""
    pytree_advice: dict[str, str]
    """A sentence for each way to register a type, with a `{module}` field."""
    pytrees: dict[str, str]
    """A key of `pytree_advice` for each serialized type name."""


def is_harmless_global(name: str) -> bool:
    """Whether the exact name `module.Name` only rebuilds tensors or plain data."""
    return name in _names().harmless


def reviewed_global(name: str) -> str | None:
    """The package, if `module.Class` or `module:Class` is a reviewed data class of transformers or torchao."""
    module, _, class_name = name.replace(":", ".", 1).rpartition(".")
    return module.partition(".")[0] if class_name in _libraries().reviewed.get(module, ()) else None


def pytree_releases(serialized_type_name: str) -> frozenset[Release]:
    """The releases whose loader knows a pytree type after a bare `import torch`."""
    return expand(_names().pytrees.get(serialized_type_name, ""))


def pytree_provider(serialized_type_name: str) -> str | None:
    """A sentence that names the import or call that registers a library's pytree type."""
    libraries = _libraries()
    way = libraries.pytrees.get(serialized_type_name)
    if way is None:
        return None
    module, _, name = serialized_type_name.replace(":", ".", 1).rpartition(".")
    return libraries.pytree_advice[way].format(module=module, name=name)


def size_function_releases(head: str) -> frozenset[Release]:
    """The releases that can read back a size expression with this head, such as `FloorDiv`."""
    return expand(_names().size_functions.get(head, ""))


@cache
def size_functions() -> frozenset[str]:
    """Every head that some release can write in a size expression."""
    return frozenset(_names().size_functions)


@cache
def _names() -> _Names:
    return store.read("names.json", _Names)


@cache
def _libraries() -> _Libraries:
    return store.read("libraries.json", _Libraries)
