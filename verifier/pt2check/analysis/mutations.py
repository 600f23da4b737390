"""Which inputs a program writes to. A TRAINING program does so in place, with no spec to say so."""

from collections.abc import Iterator

from pt2check.analysis.usage import Usage, once_per_usage
from pt2check.catalog.callees import named_arguments
from pt2check.common.grouping import grouped
from pt2check.program.graph import Graph, Node
from pt2check.program.model import USER_INPUTS, Spec
from pt2check.program.regions import CallShapeError, regions_of

Writers = dict[str, Node | None]


@once_per_usage
def mutated_inputs(usage: Usage) -> Writers:
    """Each mutated input of the top graph, with a node that writes to it or computes its new value."""
    mutated = _written_in_place(usage)
    for spec in usage.program.output_specs:
        if spec.kind == "user_input_mutation" and spec.target:
            mutated[spec.target] = usage.program.graph.bindings.producers.get(spec.name)
    return mutated


def written_state(usage: Usage) -> Iterator[tuple[Spec, Node | None]]:
    """Each weight or constant that a call changes, in place or through an output."""
    program, in_place = usage.program, mutated_inputs(usage)
    returned = {s.target: s.name for s in program.output_specs if s.kind in ("buffer_mutation", "parameter_mutation")}
    if not (in_place or returned):
        return
    for spec in program.input_specs:
        if spec.kind in USER_INPUTS:
            continue
        if spec.name in in_place:
            yield spec, in_place[spec.name]
        elif spec.target in returned:
            yield spec, program.graph.bindings.producers.get(returned[spec.target])


def _written_in_place(usage: Usage) -> Writers:
    writes = grouped((node.graph, (name, node)) for name, node in _direct_writes(usage))
    if not writes:
        return {}
    higher_order = (nodes for callee, nodes in usage.calls.items() if callee.kind == "higher-order")
    calls = grouped((node.graph, node) for nodes in higher_order for node in nodes)
    written: dict[int, Writers] = {}
    # A nested graph comes after the one that calls it.
    for graph in reversed(usage.program.graphs):
        found: list[tuple[str, Node | None]] = [*writes.get(graph.index, ())]
        found += [write for node in calls.get(graph.index, ()) for write in _writes_in_regions(node, written)]
        bases = _Bases(usage, graph)
        written[graph.index] = {base: node for name, node in found if (base := bases.of(name))}
    return written[0]


def _direct_writes(usage: Usage) -> Iterator[tuple[str, Node]]:
    for callee, group in usage.call_groups:
        # `detach_` changes no data, and torch itself calls it on literal tensors.
        if callee.schema is None or not callee.schema.written or callee.name == "aten.detach_.default":
            continue
        for i, (parameter, _) in enumerate(named_arguments(group.nodes[0], callee.schema)):
            if parameter in callee.schema.written:
                yield from ((name, node) for node in group.nodes for name in node.arguments[i].names)


def _writes_in_regions(node: Node, written: dict[int, Writers]) -> Iterator[tuple[str, Node | None]]:
    try:
        regions = regions_of(node) or []
    except CallShapeError:
        return
    for region in regions:
        inner = written.get(region.graph.index, {})
        for operand, taken in zip(region.operands, region.graph.inputs, strict=False):
            if operand.name and taken.name and taken.name in inner:
                yield operand.name, inner[taken.name]


class _Bases:
    """For each value of a graph that is an input or a view of one, that input."""

    def __init__(self, usage: Usage, graph: Graph) -> None:
        self._usage = usage
        self._graph = graph
        self._known: dict[str, str | None] = {name: name for argument in graph.inputs for name in argument.names}

    def of(self, name: str) -> str | None:
        views = []
        while name not in self._known:
            # This also ends the walk in a graph that has a cycle.
            self._known[name] = None
            views.append(name)
            node = self._graph.bindings.producers.get(name)
            if node and node.reads and self._returns_view(node):
                name = node.reads[0]
        self._known |= dict.fromkeys(views, self._known[name])
        return self._known[name]

    def _returns_view(self, node: Node) -> bool:
        """`to` is declared as a view, but copies when it changes the dtype or the device."""
        schema = self._usage.callee(node.target).schema
        if schema is None or "(a" not in schema.text.rpartition("->")[2]:
            return False
        infos = [self._graph.values.get(name) for name in (node.reads[0], *node.results)]
        return len({(getattr(info, "dtype", None), getattr(info, "device", None)) for info in infos}) == 1
