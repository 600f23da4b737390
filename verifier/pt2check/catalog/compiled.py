"""What each release's loader of compiled packages takes, and what its libraries offer them."""

from functools import cache

from msgspec import Struct

from . import store
from .releases import Release, expand

# The names of torch's C interface, which is all that it promises to keep for compiled models.
INTERFACE_PREFIXES = ("aoti_torch_", "torch_")
# We measured the builds for the CPU and for CUDA.
UNMEASURED_PREFIXES = ("aoti_torch_xpu_", "aoti_torch_mps_")


class _Loaders(Struct):
    layouts: dict[str, str]
    needs_source: str
    takes_prefix: str
    reads_blob: str
    entry_points: dict[str, str]
    symbols: dict[str, str]


def layout_releases(layout: str) -> frozenset[Release]:
    """The releases that load a package of this layout."""
    return expand(_loaders().layouts[layout])


def source_releases() -> frozenset[Release]:
    """The releases that find a model's metadata only by the name of its C++ source."""
    return expand(_loaders().needs_source)


def prefix_releases() -> frozenset[Release]:
    """The releases that, asked for the model `a`, may load `ab` instead."""
    return expand(_loaders().takes_prefix)


def blob_releases() -> frozenset[Release]:
    """The releases that hand a library the file of weights beside it."""
    return expand(_loaders().reads_blob)


@cache
def entry_points(release: Release) -> frozenset[str]:
    """The functions without which a release does not load and call a library."""
    return frozenset(name for name, spans in _loaders().entry_points.items() if release in expand(spans))


def symbol_releases(name: str) -> frozenset[Release]:
    """The releases that export a function of the C interface."""
    return expand(_loaders().symbols.get(name, ""))


@cache
def _loaders() -> _Loaders:
    return store.read("compiled.json", _Loaders)
