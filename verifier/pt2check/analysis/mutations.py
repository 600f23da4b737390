"""Which inputs a program writes to. A TRAINING program does so in place, with no spec to say so."""

from pt2check.analysis.usage import Usage
from pt2check.catalog.callees import named_arguments
from pt2check.program.graph import Graph, Node
from pt2check.program.regions import CallShapeError, regions_of


def mutated_inputs(usage: Usage) -> dict[str, Node | None]:
    """Each mutated input of the top graph, with the node that writes to it or computes its new value."""
    graph = usage.program.graph
    mutated = _written(usage, graph)
    for spec in usage.program.output_specs:
        if spec.kind == "user_input_mutation" and spec.target:
            mutated[spec.target] = graph.bindings.producers.get(spec.name)
    return mutated


def _written(usage: Usage, graph: Graph) -> dict[str, Node | None]:
    # For each value that is an input or a view of one, that input.
    bases = {name: name for argument in graph.inputs for name in argument.names}
    written: dict[str, Node | None] = {}
    for node in graph.nodes:
        schema = usage.callee(node.target).schema
        if schema:
            given = dict(named_arguments(node, schema))
            names = [name for parameter in schema.written if parameter in given for name in given[parameter].names]
            written |= {bases[name]: node for name in names if name in bases}
            if node.reads and node.reads[0] in bases and _returns_view(node, schema.text, graph):
                bases |= dict.fromkeys(node.results, bases[node.reads[0]])
        else:
            written |= {bases[name]: writer for name, writer in _written_in_regions(usage, node) if name in bases}
    return written


def _returns_view(node: Node, schema: str, graph: Graph) -> bool:
    """`to` is declared as a view, but copies when it changes the dtype or the device."""
    if "(a" not in schema.rpartition("->")[2]:
        return False
    infos = [graph.values.get(name) for name in (node.reads[0], *node.results)]
    return len({(getattr(info, "dtype", None), getattr(info, "device", None)) for info in infos}) == 1


def _written_in_regions(usage: Usage, node: Node) -> list[tuple[str | None, Node | None]]:
    try:
        regions = regions_of(node) or []
    except CallShapeError:
        return []
    found = []
    for region in regions:
        inner = _written(usage, region.graph)
        bound = zip(region.operands, region.graph.inputs, strict=False)
        found += [(operand.name, inner[taken.name]) for operand, taken in bound if taken.name and taken.name in inner]
    return found
