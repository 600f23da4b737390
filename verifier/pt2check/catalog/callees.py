"""What a call's target is: an operator that the catalog knows, a custom one, a Python helper, or none of them."""

import re
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from pt2check.catalog.ops import Op, find_op, helper_releases, higher_order_releases, overloads_of, torch_namespaces
from pt2check.catalog.releases import Release
from pt2check.catalog.schema import OpSchema
from pt2check.program.graph import Argument, Node
from pt2check.program.regions import HIGHER_ORDER

EDGE_PREFIX = "executorch.exir.dialects.edge.ops."
# How `torch.export.save` spells an Edge operator.
UNLOADABLE_EDGE_PREFIX = "executorch.exir.dialects.edge._ops."

_OVERLOAD = re.compile(r"(torch\.ops|executorch\.exir\.dialects\.(?:edge|backend)\._?ops)\.(\w+)\.(\w+)\.(\w+)")
# A serializer's own handler writes its operators this way.
_EXTENSION = re.compile(r"#[\w.]+:[\w.]+")
_EXECUTORCH_HELPERS = ("executorch.exir.memory.alloc", "executorch.exir.memory.view")
# No library adds operators to these namespaces.
_CLOSED = ("aten", "prim", "prims", "higher_order")
# Through these attributes of `torch.ops` itself, as through one like `__class__`, a target could reach any function.
_NO_NAMESPACES = ("load_library", "import_module", "loaded_libraries", "_dir")

Kind = Literal["op", "custom", "higher-order", "helper", "missing", "disguised", "forbidden", "unreadable"]


class Callee(Struct, frozen=True, eq=False):
    kind: Kind
    # As reports spell it: `aten.add.Tensor`, `higher_order.cond` or `_operator.add`.
    name: str
    op: Op | None = None
    schema: OpSchema | None = None
    edge: bool = False

    @property
    def is_operator(self) -> bool:
        return self.kind in ("op", "custom")


def short_name(target: str) -> str:
    match = _OVERLOAD.fullmatch(target)
    return ".".join(match.groups()[1:]) if match else target.removeprefix("torch.ops.") or "?"


def resolve(target: str, writer: Release | None, declared: Mapping[str, OpSchema]) -> Callee:
    """`declared` holds the custom operators that a dialect gives a schema."""
    name = short_name(target)
    if match := _OVERLOAD.fullmatch(target):
        family, namespace, packet, _ = match.groups()
        edge = family != "torch.ops"
        if op := find_op(name):
            return Callee("op", name, op, op.schema(writer), edge)
        if name in declared:
            return Callee("custom", name, None, declared[name], edge)
        if namespace in _CLOSED or (namespace in torch_namespaces() and overloads_of(f"{namespace}.{packet}")):
            return Callee("missing", name)
        if namespace in _NO_NAMESPACES or any(part.startswith("__") for part in match.groups()):
            return Callee("disguised", target)
        return Callee("custom", name, edge=edge)
    if target.startswith(HIGHER_ORDER):
        return Callee("higher-order" if higher_order_releases(target.removeprefix(HIGHER_ORDER)) else "missing", name)
    if helper_releases(target) or target in _EXECUTORCH_HELPERS:
        return Callee("helper", target, edge=target in _EXECUTORCH_HELPERS)
    if _EXTENSION.fullmatch(target):
        return Callee("custom", target)
    if re.fullmatch(r"torch\w*(\.\w+)*\.ops(\.\w+){3,}|(math|_operator)\w+\.\w+", target):
        return Callee("disguised", target)
    return Callee("forbidden" if target else "unreadable", target)


def named_arguments(node: Node, schema: OpSchema) -> list[tuple[str, Argument]]:
    """A call's arguments by the names of their parameters. `torch.export.save` gives an Edge operator's none."""
    names = [slot.name for slot in node.slots]
    if not all(names):
        unnamed = node.target.startswith(UNLOADABLE_EDGE_PREFIX)
        known = [parameter.name for parameter in schema.parameters if not parameter.keyword_only] if unnamed else []
        names = [name or (known[i] if i < len(known) else f"#{i}") for i, name in enumerate(names)]
    return list(zip(names, node.arguments, strict=True))
