"""The names that a file can make torch look up: pickle globals, pytree types and the heads of size expressions."""

from functools import cache

import msgspec

from . import store
from .releases import Release, expand


class _Names(msgspec.Struct, frozen=True):
    harmless: frozenset[str]
    pytrees: dict[str, str]
    size_functions: dict[str, tuple[str, str]]
    """The releases that read each head as a number, and in a tensor's shape."""


class _Libraries(msgspec.Struct, frozen=True):
    reviewed: frozenset[str]
    pytree_advice: dict[str, str]
    """A sentence for each way to register a type, with the fields `{module}` and `{name}`."""
    pytrees: dict[str, str]
    """A key of `pytree_advice` for each serialized type name."""


def is_harmless_global(name: str) -> bool:
    """Whether the exact name `module.Name` only rebuilds tensors or plain data."""
    return name in _names().harmless


def reviewed_global(name: str) -> str | None:
    """The package, if `module.Class` or `module:Class` is a reviewed data class of transformers or torchao."""
    return name.partition(".")[0] if name.replace(":", ".", 1) in _libraries().reviewed else None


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


def size_function_releases(head: str, *, in_shape: bool = False) -> frozenset[Release]:
    """The releases that can read back a size expression with this head, such as `FloorDiv`.

    Pass `in_shape` for a tensor's size or stride. The loader turns a head that it does not bind, such as
    `BitwiseFn_bitwise_and` or `OpaqueUnaryFn_sqrt`, into an undefined function. That does no harm in a plain number,
    but in a shape the loader must prove it non-negative, and fails.
    """
    return expand(_names().size_functions.get(head, ("", ""))[in_shape])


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
