"""The operators, higher-order operators and Python helpers of each release."""

from collections.abc import Iterable
from functools import cache, cached_property

import msgspec

from . import store
from .releases import Release, expand
from .schema import OpSchema, parse_schema


class _Variant(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """An operator as a set of releases defines it."""

    spans: str
    signature: str
    tags: str
    decomposes: bool


class _Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    spans: str
    variants: tuple[_Variant, ...]
    provider: str | None = None


class _Targets(msgspec.Struct, frozen=True):
    namespaces: frozenset[str]
    higher_order: dict[str, str]
    helpers: dict[str, str]


class Op:
    """One overload, across releases. A `release` that lacks it stands for the nearest one, and None for the newest."""

    def __init__(self, name: str, entry: _Entry) -> None:
        self.name = name
        self.releases: frozenset[Release] = expand(entry.spans)
        """The releases whose loader finds the operator after a bare `import torch`."""
        self.provider: str | None = entry.provider
        """The module whose import registers the operator where a bare `import torch` does not."""
        self._variants = entry.variants

    def __repr__(self) -> str:
        return f"Op({self.name!r})"

    @property
    def provided_releases(self) -> frozenset[Release]:
        """The releases seen to have the operator once `provider` is imported. A library is measured on only one."""
        return frozenset(self._by_release)

    @cached_property
    def schemas(self) -> tuple[OpSchema, ...]:
        """Each distinct schema, oldest first."""
        return tuple(map(self._parse, dict.fromkeys(variant.signature for variant in self._variants)))

    def schema(self, release: Release | None = None) -> OpSchema:
        """The operator's signature."""
        return self._parse(self._variant(release).signature)

    def tags(self, release: Release | None = None) -> frozenset[str]:
        """The names of its `torch.Tag`s, such as `core` and `view_copy`."""
        return frozenset(self._variant(release).tags.split())

    def decomposes(self, release: Release | None = None) -> bool:
        """Whether `run_decompositions()` with the default table replaces it."""
        return self._variant(release).decomposes

    @cached_property
    def _by_release(self) -> dict[Release, _Variant]:
        return {release: variant for variant in self._variants for release in expand(variant.spans)}

    def _variant(self, release: Release | None) -> _Variant:
        if len(self._variants) == 1:
            return self._variants[0]
        known = self._by_release
        if release is None:
            return known[max(known)]
        major, minor = release
        return known.get(release) or known[min(known, key=lambda at: (abs((at[0] - major) * 1000 + at[1] - minor), at))]

    def _parse(self, signature: str) -> OpSchema:
        return parse_schema(self.name.removesuffix(".default").replace(".", "::", 1) + signature)


def find_op(name: str) -> Op | None:
    """The operator with a name such as `aten.add.Tensor`, if any release or known library has it."""
    # Tested first so that names from untrusted files never enter the cache.
    return _op(name) if name in _entries() else None


def op_names() -> Iterable[str]:
    """The name of every overload, sorted."""
    return _entries().keys()


def overloads_of(packet: str) -> tuple[str, ...]:
    """The full names of the overloads of a name such as `aten.add`."""
    return _packets().get(packet, ())


def torch_namespaces() -> frozenset[str]:
    """The namespaces that hold operators after a bare `import torch`, in any release."""
    return _targets().namespaces


def higher_order_releases(name: str) -> frozenset[Release]:
    """The releases that define the higher-order operator with a name such as `cond`."""
    return expand(_targets().higher_order.get(name, ""))


def helper_releases(target: str) -> frozenset[Release]:
    """The releases whose verifier allows a Python function, spelled as in a file: `_operator.add`."""
    return expand(_targets().helpers.get(target, ""))


@cache
def _entries() -> dict[str, msgspec.Raw]:
    return store.read("ops.json", dict[str, msgspec.Raw])


@cache
def _op(name: str) -> Op:
    return Op(name, msgspec.json.decode(_entries()[name], type=_Entry))


@cache
def _packets() -> dict[str, tuple[str, ...]]:
    packets: dict[str, tuple[str, ...]] = {}
    for name in _entries():
        packet = name.rpartition(".")[0]
        packets[packet] = (*packets.get(packet, ()), name)
    return packets


@cache
def _targets() -> _Targets:
    return store.read("targets.json", _Targets)
