"""Following a value to the calls that read it, also inside the graphs that it is handed to."""

from collections.abc import Iterator

from pt2check.program.graph import Graph, Node
from pt2check.program.regions import CallShapeError, regions_of


def readers_of(graph: Graph, name: str) -> Iterator[tuple[Node, str]]:
    """Each call that reads a value, with the value's name in that call's graph."""
    pending = [(graph, name)]
    seen = {(graph.index, name)}
    while pending:
        graph, name = pending.pop()
        for node in graph.readers.get(name, ()):
            yield node, name
            for inner, taken in _handed_on(node, name):
                if (inner.index, taken) not in seen:
                    seen.add((inner.index, taken))
                    pending.append((inner, taken))


def _handed_on(node: Node, name: str) -> Iterator[tuple[Graph, str]]:
    try:
        regions = regions_of(node) or []
    except CallShapeError:
        return
    for region in regions:
        for operand, taken in zip(region.operands, region.graph.inputs, strict=False):
            if operand.name == name and taken.name:
                yield region.graph, taken.name
