"""The sites of a program: each distinct call, input, output and weight that a converter has to deal with."""

from collections.abc import Iterator
from functools import cached_property

from pt2check.analysis.backends.flow import Flow, flows
from pt2check.analysis.backends.traits import Traits, call_traits, tensor_traits, tensors_of
from pt2check.analysis.mutations import mutated_inputs
from pt2check.analysis.usage import Usage
from pt2check.catalog.callees import Callee, named_arguments
from pt2check.program.graph import Graph, Node
from pt2check.program.model import USER_INPUTS, Program, Spec
from pt2check.program.values import Symbolic, Tensor


class Site:
    # An operator, or `input`, `output` or `weight`.
    op: str
    tensors: list[Tensor]
    traits: Traits

    @cached_property
    def dtypes(self) -> str:
        return "+".join(sorted({tensor.dtype for tensor in self.tensors}))

    @cached_property
    def dynamic(self) -> bool:
        return any(isinstance(size, Symbolic) for tensor in self.tensors for size in tensor.sizes)


class CallSite(Site):
    """Calls that are alike in all that a converter can see."""

    def __init__(self, callee: Callee, node: Node, graph: Graph, flow: Flow) -> None:
        self.op = callee.name
        self.callee = callee
        self.nodes = [node]
        self.graph = graph
        self.tensors = tensors_of(node.reads + node.results, graph)
        self._flow = flow

    @cached_property
    def traits(self) -> Traits:  # type: ignore[override]
        node, schema = self.nodes[0], self.callee.schema
        return call_traits(node, named_arguments(node, schema) if schema else [], self.graph, self._flow)


class ValueSite(Site):
    """Inputs, outputs or weights with the same traits."""

    def __init__(self, op: str, tensor: Tensor | None, traits: Traits) -> None:
        self.op = op
        self.tensors = [tensor] if tensor else []
        self.traits = traits
        self.specs: list[Spec] = []
        # The node that writes to each, by its name.
        self.writers: dict[str, Node] = {}


def sites_of(usage: Usage) -> list[CallSite | ValueSite]:
    written = _written(usage)
    by_graph = flows(usage, set(written))
    values = _value_sites(usage.program, by_graph[0], written)
    calls = (_call_sites(usage, graph, flow) for graph, flow in zip(usage.program.graphs, by_graph, strict=True))
    return [*values, *(site for sites in calls for site in sites)]


def _written(usage: Usage) -> dict[str, Node | None]:
    program = usage.program
    written = mutated_inputs(usage)
    names = {spec.target: spec.name for spec in program.input_specs if spec.kind in ("buffer", "parameter")}
    for spec in program.output_specs:
        if spec.kind in ("buffer_mutation", "parameter_mutation") and spec.target in names:
            written[names[spec.target]] = program.graph.bindings.producers.get(spec.name)
    return written


def _call_sites(usage: Usage, graph: Graph, flow: Flow) -> Iterator[CallSite]:
    sites: dict[object, CallSite] = {}
    info_of, is_variable, is_needed = graph.values.get, flow.variable.__contains__, flow.needed.__contains__
    for node in flow.live:
        literals = [argument for argument in node.arguments if not argument.names and argument.kind != "dict"]
        results_read = tuple(map(is_needed, node.results)) if len(node.outputs) > 1 else None
        key = (
            node.target,
            node.slots,
            results_read,
            *literals,
            *map(info_of, node.reads),
            *map(info_of, node.results),
            *map(is_variable, node.reads),
        )
        if site := sites.get(key):
            site.nodes.append(node)
        else:
            sites[key] = CallSite(usage.callee(node.target), node, graph, flow)
    return iter(sites.values())


def _value_sites(program: Program, flow: Flow, written: dict[str, Node | None]) -> Iterator[ValueSite]:
    graph = program.graph
    inputs = {spec.argument.name: _role(spec) for spec in program.input_specs}
    ports = [(_role(spec), spec) for spec in program.input_specs if spec.kind != "token"]
    ports += [("output", spec) for spec in program.user_outputs]
    sites: dict[object, ValueSite] = {}
    for role, spec in ports:
        name = spec.argument.name
        info = graph.value_of(spec.argument)
        unused = name is not None and name not in flow.needed
        is_written = role != "output" and name in written
        returns = inputs.get(name) if role == "output" and name else None
        key = (role, spec.argument.kind, info, unused, is_written, returns)
        if key not in sites:
            tensor = info if isinstance(info, Tensor) else None
            traits = {"kind": spec.argument.kind, **(tensor_traits(tensor) if tensor else {})}
            flags = {
                "unused": unused,
                "written": is_written,
                "unbounded": role == "input" and _unbounded(tensor, program),
            }
            traits |= {flag: "true" for flag, holds in flags.items() if holds}
            sites[key] = ValueSite(role, tensor, traits | ({"returns": returns} if returns else {}))
        sites[key].specs.append(spec)
        if is_written and (writer := written[spec.name]):
            sites[key].writers[spec.name] = writer
    return iter(sites.values())


def _role(spec: Spec) -> str:
    return "input" if spec.kind in USER_INPUTS else "weight"


def _unbounded(tensor: Tensor | None, program: Program) -> bool:
    symbols = {symbol for size in (tensor.symbolic if tensor else ()) for symbol in size.formula.symbols}
    return any(symbol in program.ranges and program.ranges[symbol].max is None for symbol in symbols)
