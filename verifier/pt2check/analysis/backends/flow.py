"""Which values depend on the caller's inputs, and which are needed. Converters fold the first and drop the rest."""

from msgspec import Struct

from pt2check.analysis.usage import Usage
from pt2check.program.graph import Graph, Node
from pt2check.program.model import USER_INPUTS
from pt2check.program.regions import HIGHER_ORDER, CallShapeError, regions_of


class Flow(Struct):
    """The values of one graph, by name."""

    variable: set[str]
    needed: set[str]
    # The nodes whose results or effects are needed.
    live: list[Node]


def flows(usage: Usage, written: set[str]) -> list[Flow]:
    """One for each graph. `written` holds the inputs of the top graph that the program changes."""
    program = usage.program
    writers = {
        group.target for callee, group in usage.call_groups if callee.schema is not None and callee.schema.written
    }
    weights = {spec.argument.name for spec in program.input_specs if spec.kind not in USER_INPUTS}
    constant_inputs: dict[int, set[str | None]] = {0: weights - written}
    found = []
    for graph in program.graphs:
        constants = constant_inputs.get(graph.index, set())
        variable = {name for argument in graph.inputs for name in argument.names if name not in constants}
        for node in graph.nodes:
            if not variable.isdisjoint(node.reads):
                variable.update(node.results)
                if node.target in writers:
                    _mark_written(graph, node, variable)
            if node.target.startswith(HIGHER_ORDER):
                constant_inputs |= _constant_operands(node, variable)
        found.append(Flow(variable, *_needed(graph, writers)))
    return found


def _mark_written(graph: Graph, writer: Node, variable: set[str]) -> None:
    """A constant that is written to is one no longer, and neither is what it may be a view of."""
    node: Node | None = writer
    while node and node.reads and node.reads[0] not in variable:
        variable.add(node.reads[0])
        node = graph.bindings.producers.get(node.reads[0])


def _constant_operands(node: Node, variable: set[str]) -> dict[int, set[str | None]]:
    try:
        regions = regions_of(node) or []
    except CallShapeError:
        return {}
    return {
        region.graph.index: {
            taken.name
            for operand, taken in zip(region.operands, region.graph.inputs, strict=False)
            if operand.name not in variable and operand not in region.carried
        }
        for region in regions
    }


def _needed(graph: Graph, writers: set[str]) -> tuple[set[str], list[Node]]:
    needed = {name for argument in graph.outputs for name in argument.names}
    live = []
    for node in reversed(graph.nodes):
        if not needed.isdisjoint(node.results) or not node.results or node.target in writers:
            needed.update(node.reads)
            live.append(node)
    return needed, live[::-1]
