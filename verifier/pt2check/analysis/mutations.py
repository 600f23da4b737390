"""Which inputs a program writes to. A TRAINING program does so in place, with no spec to say so."""

from collections.abc import Iterator

from pt2check.analysis.usage import Usage, once_per_usage
from pt2check.analysis.weights import used_weights
from pt2check.catalog.callees import Callee, named_arguments
from pt2check.common.grouping import grouped
from pt2check.program.graph import Graph, Node
from pt2check.program.model import USER_INPUTS, Spec
from pt2check.program.regions import CallShapeError, regions_of

Writers = dict[str, Node | None]

# A normalisation has this buffer in either mode, and may never read it.
BATCH_COUNTER = "num_batches_tracked"
# Batch norm and instance norm update these while they train, though most of their schemas do not say so.
_STATISTICS = ("running_mean", "running_var")
_TRAINING_FLAGS = ("training", "use_input_stats")
# These have no such flag, and always update.
_ALWAYS_TRAINING = ("aten.batch_norm_update_stats.", "aten.batch_norm_gather_stats")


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


@once_per_usage
def bypassed_buffers(usage: Usage) -> list[str]:
    """The buffers that a call seems to write to under a second name, as constants.

    Where a model reaches a buffer through another object, such as a cache, an export that is not strict lifts it once
    more as a constant, and leaves the buffer unread. The file may store the two apart, so we go by their records.
    """
    program = usage.program
    value_of = program.graph.value_of
    written = {value_of(spec.argument) for spec, _ in written_state(usage) if spec.kind == "tensor_constant"}
    if not written:
        return []
    alike = (
        spec.target for spec in program.input_specs if spec.kind == "buffer" and value_of(spec.argument) in written
    )
    used = used_weights(program)
    return [name for name in alike if name and name not in used and not name.endswith(BATCH_COUNTER)]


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
        if callee.schema is None or callee.name == "aten.detach_.default":
            continue
        if not callee.schema.written and callee.schema.by_name.keys().isdisjoint(_STATISTICS):
            continue
        for i, (parameter, _) in enumerate(named_arguments(group.nodes[0], callee.schema)):
            if parameter in callee.schema.written:
                yield from ((name, node) for node in group.nodes for name in node.arguments[i].names)
            elif parameter in _STATISTICS:
                updating = (node for node in group.nodes if updates_statistics(callee, node))
                yield from ((name, node) for node in updating for name in node.arguments[i].names)


def updates_statistics(callee: Callee, node: Node) -> bool:
    """Whether a normalisation writes to the running statistics that it is given. A functional one returns them."""
    if callee.schema is None or not callee.name.startswith("aten.") or "_functional." in callee.name:
        return False
    given = {name: argument.value for name, argument in named_arguments(node, callee.schema)}
    is_training = callee.name.startswith(_ALWAYS_TRAINING) or any(given.get(flag) is True for flag in _TRAINING_FLAGS)
    return is_training and any(given.get(name) is not None for name in _STATISTICS)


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
        """`to` is declared as a view, but copies when it changes the dtype or the device, or is told to."""
        if (copies := node.argument("copy")) and copies.value is True:
            return False
        schema = self._usage.callee(node.target).schema
        if schema is None or "(a" not in schema.text.rpartition("->")[2]:
            return False
        infos = [self._graph.values.get(name) for name in (node.reads[0], *node.results)]
        return len({(getattr(info, "dtype", None), getattr(info, "device", None)) for info in infos}) == 1
