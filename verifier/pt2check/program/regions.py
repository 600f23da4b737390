"""How each higher-order operator that we know hands its operands to its graphs, and takes their results."""

from msgspec import Struct

from pt2check.program.graph import Argument, Graph, Node, leaves

HIGHER_ORDER = "torch.ops.higher_order."

# The leading arguments of each, as the kinds that they may have. Operands follow.
_LIST = ("list",)
_GRAPH = ("graph",)
_FLAG = ("bool",)
_LEADING: dict[str, tuple[tuple[str, ...], ...]] = {
    "cond": (("tensor", "sym_bool", "bool", "sym_int", "int"), _GRAPH, _GRAPH, _LIST),
    "while_loop": (_GRAPH, _GRAPH, _LIST, _LIST),
    "map_impl": (_GRAPH, _LIST, _LIST),
    "scan": (_GRAPH, _LIST, _LIST),
    "wrap_with_set_grad_enabled": (_FLAG, _GRAPH),
    "wrap_with_autocast": (("str",), ("dtype", "none"), _FLAG, ("bool", "none"), _GRAPH),
    "invoke_subgraph": (_GRAPH, ("str", "none")),
}


class Region(Struct):
    """One graph of a call, with what its inputs are bound to."""

    graph: Graph
    operands: list[Argument]
    # The positions of the operands of which the graph sees one row at a time.
    sliced: range = range(0)
    # The values that the graph's leading outputs must agree with, since they come round again.
    carried: list[Argument] = []
    # Whether its outputs are the call's outputs, rather than a condition.
    returns: bool = True
    # The position from which its outputs are rows of the call's outputs.
    stacked_from: int | None = None


class CallShapeError(ValueError):
    """A call's arguments are not of the kinds that its operator takes."""


def has_known_regions(target: str) -> bool:
    return target.removeprefix(HIGHER_ORDER) in _LEADING


def regions_of(node: Node) -> list[Region] | None:
    """None if we do not know how the operator calls its graphs."""
    name = node.target.removeprefix(HIGHER_ORDER)
    if name not in _LEADING:
        return None
    leading = _LEADING[name]
    arguments = node.arguments
    fits = len(arguments) >= len(leading) and all(a.kind in kinds for a, kinds in zip(arguments, leading, strict=False))
    if not fits or (name in ("cond", "while_loop", "map_impl") and len(arguments) > len(leading)):
        expected, given = ", ".join(kinds[0] for kinds in leading), ", ".join(a.kind for a in arguments[:8])
        raise CallShapeError(f"takes ({expected}), and is given ({given})")

    graphs: list[Graph] = [argument.value for argument in arguments[: len(leading)] if argument.kind == "graph"]
    lists = [list(argument.items) for argument in arguments if argument.kind == "list"]
    listed = [item for items in lists for item in items]
    match name:
        case "cond":
            return [Region(graph, listed) for graph in graphs]
        case "while_loop":
            return [Region(graphs[0], listed, returns=False), Region(graphs[1], listed, carried=lists[0])]
        case "map_impl":
            return [Region(graphs[0], listed, range(len(lists[0])), stacked_from=0)]
        case "scan":
            carried, scanned = lists[:2]
            rows = range(len(carried), len(carried) + len(scanned))
            return [Region(graphs[0], listed, rows, carried, stacked_from=len(carried))]
    return [Region(graphs[0], list(leaves(arguments[len(leading) :])))]
