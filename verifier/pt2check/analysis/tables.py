"""The tables that an input indexes, as token ids index an embedding."""

from collections.abc import Iterator

from msgspec import Struct

from pt2check.analysis.flow import readers_of
from pt2check.analysis.usage import Usage
from pt2check.catalog.callees import named_arguments
from pt2check.program.graph import Argument, Graph, Node
from pt2check.program.values import Tensor

# The operators whose result holds values of their tensor arguments, unchanged.
_KEEP_VALUES = frozenset(
    f"aten.{name}"
    for name in (
        *("view", "view_copy", "_unsafe_view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze", "expand"),
        *("permute", "transpose", "t", "slice", "select", "narrow", "split", "split_with_sizes", "chunk", "unbind"),
        *("to", "_to_copy", "clone", "contiguous", "alias", "detach", "cat", "stack", "flip", "repeat", "masked_fill"),
    )
)
_SHIFTS = {"aten.add": 1, "aten.sub": -1}
# For each operator that looks values up: its parameters for the table and for the indices.
_LOOKUPS = {
    **dict.fromkeys(("aten.embedding", "aten.embedding_bag", "aten._embedding_bag"), ("weight", "indices")),
    "aten._embedding_bag_forward_only": ("weight", "indices"),
    "quantized_decomposed.embedding_byte": ("weight", "indices"),
    **dict.fromkeys(("aten.index_select", "aten.gather"), ("self", "index")),
    "aten.index": ("self", "indices"),
}


class Lookup(Struct, frozen=True):
    node: Node
    # The smallest value of the input that is past the table's end.
    limit: int


def tightest_lookup(usage: Usage, input: str) -> Lookup | None:
    """Of the lookups that take an input's values as they are, or shifted by a constant, the one that allows fewest."""
    return min(_lookups(usage, input), key=lambda lookup: lookup.limit, default=None)


def _lookups(usage: Usage, input: str) -> Iterator[Lookup]:
    graphs = usage.program.graphs
    pending = [(graphs[0], input, 0)]
    seen: set[tuple[Node, str]] = set()
    while pending:
        graph, value, shift = pending.pop()
        for node, name in readers_of(graph, value):
            callee = usage.callee(node.target)
            if callee.schema is None or (node, name) in seen:
                continue
            seen.add((node, name))
            operator, given = callee.name.rpartition(".")[0], dict(named_arguments(node, callee.schema))
            if operator in _LOOKUPS:
                if rows := _rows(operator, given, name, graphs[node.graph]):
                    yield Lookup(node, rows - shift)
            elif (more := _shift_by(operator, given, name)) is not None:
                pending += [(graphs[node.graph], result, shift + more) for result in node.results]


def _shift_by(operator: str, given: dict[str, Argument], name: str) -> int | None:
    """What a call adds to the values of `name`. None if it makes others of them."""
    source = given.get("self") or given.get("tensors")
    if source is None or name not in source.names:
        return None
    if operator in _SHIFTS and given.keys() == {"self", "other"} and given["other"].kind == "int":
        return _SHIFTS[operator] * int(given["other"].value)
    return 0 if operator in _KEEP_VALUES else None


def _rows(operator: str, given: dict[str, Argument], name: str, graph: Graph) -> int | None:
    table_argument, indices = (given.get(parameter) for parameter in _LOOKUPS[operator])
    if table_argument is None or indices is None or name not in indices.names:
        return None
    table, index = graph.value_of(table_argument), graph.values.get(name)
    if not isinstance(table, Tensor) or not isinstance(index, Tensor) or not index.dtype.startswith("int"):
        return None
    if "dim" in given:
        dimension = given["dim"].value
    else:
        dimension = next((i for i, item in enumerate(indices.items) if item.name == name), None)
    if not isinstance(dimension, int) or not -len(table.sizes) <= dimension < len(table.sizes):
        return None
    rows = table.sizes[dimension]
    return rows if isinstance(rows, int) else None
