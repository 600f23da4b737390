"""Graphs, from the wire. This is the one loop that every node of a file goes through."""

from collections.abc import Hashable
from functools import partial

from msgspec import Raw

from pt2check.limits import LimitError
from pt2check.program.graph import UNREADABLE, Argument, CallGroup, Graph, Node, Slot
from pt2check.program.model import Program
from pt2check.program.regions import has_known_regions
from pt2check.program.values import UNKNOWN, Opaque
from pt2check.readers import wire
from pt2check.readers.arguments import ArgumentReader
from pt2check.readers.decoding import Decoder, Path, key_of
from pt2check.readers.infos import InfoReader


class GraphReader:
    def __init__(self, program: Program, decoder: Decoder, arguments: ArgumentReader, infos: InfoReader) -> None:
        self.by_path: dict[Path, Graph] = {}
        self._program = program
        self._decoder = decoder
        self._arguments = arguments
        self._infos = infos
        self._call_groups: dict[Hashable, CallGroup] = {}
        self._single_returns: set[int] = set()

    def read(self, source: wire.Graph, path: Path, name: str = "", parent: Graph | None = None) -> Graph:
        graph = Graph(len(self._program.graphs), name, f"{parent.path}.{name}".removeprefix(".") if parent else "")
        self._program.graphs.append(graph)
        self.by_path[path] = graph
        self._arguments.expect_tensors(source.tensor_values)
        graph.inputs = self._arguments.read_all(source.inputs, (*path, "inputs"))
        self._read_nodes(graph, source.nodes, (*path, "nodes"))
        graph.outputs = self._arguments.read_all(source.outputs, (*path, "outputs"))
        graph.values = self._infos.table("tensor", source.tensor_values, (*path, "tensor_values"))
        graph.values |= self._infos.table("int", source.sym_int_values, (*path, "sym_int_values"))
        graph.values |= self._infos.table("float", source.sym_float_values, (*path, "sym_float_values"))
        graph.values |= self._infos.table("bool", source.sym_bool_values, (*path, "sym_bool_values"))
        graph.values |= {name: Opaque(value.class_fqn) for name, value in source.custom_obj_values.items()}
        if source.is_single_tensor_return:
            self._single_returns.add(graph.index)
        if source.is_single_tensor_return and (parent is None or len(source.outputs) != 1):
            problem = "is true, which only a nested graph with one output may have"
            self._decoder.lose("malformed", (*path, "is_single_tensor_return"), problem)
        if self._decoder.is_damaged(path):
            self._allow_for_damage(graph, path)
        return graph

    def _allow_for_damage(self, graph: Graph, path: Path) -> None:
        """Keep what was lost from being reported again, as a name with no definition or a value with no info."""
        damaged, lost = self._decoder.is_damaged, self._decoder.is_lost
        definitions = [(*path, "inputs"), *((*path, "nodes", i, "outputs") for i in range(len(graph.nodes)))]
        graph.fully_read = not (lost((*path, "nodes")) or lost((*path, "outputs")) or any(map(damaged, definitions)))
        if any(lost((*path, table)) for table in wire.Graph.__struct_fields__ if table.endswith("_values")):
            graph.values = dict.fromkeys(graph.bindings.producers, UNKNOWN) | graph.values

    def _read_nodes(self, graph: Graph, sources: list[wire.Node], path: Path) -> None:
        known, read = self._arguments.known.get, self._arguments.read
        subgraph = partial(self._read_subgraph, graph)
        problems, call_groups, index = self._decoder.problems, self._call_groups, graph.index
        for position, source in enumerate(sources):
            key: list[Hashable] = [source.target]
            arguments: list[Argument] = []
            outputs: list[Argument] = []
            reads: list[str] = []
            results: list[str] = []
            for given in source.inputs:
                argument = known(key_of(given.arg)) or read(
                    given.arg, (*path, position, "inputs", len(arguments), "arg"), subgraph
                )
                arguments.append(argument)
                reads += argument.names
                key += (given.name, given.kind, argument.type)
            key.append(None)
            for raw in source.outputs:
                output = known(key_of(raw)) or read(raw, (*path, position, "outputs", len(outputs)))
                outputs.append(output)
                results += output.names
                key.append(output.type)
            if source.is_hop_single_tensor_return is not None:
                self._check_single_return(source, arguments, (*path, position))
            fully_read = not problems or self._is_fully_read((*path, position), [*arguments, *outputs])
            key.append(fully_read)
            group = call_groups.get(tuple(key)) or self._new_group(tuple(key), source, fully_read)
            node = Node(
                index,
                source.name,
                group.target,
                group.slots,
                tuple(arguments),
                tuple(outputs),
                tuple(reads),
                tuple(results),
                source.metadata,
            )
            group.nodes.append(node)
            graph.nodes.append(node)

    def _check_single_return(self, source: wire.Node, arguments: list[Argument], path: Path) -> None:
        """A call that hands on its graph's results must agree with the graph on whether they come in a tuple."""
        graphs = [argument.value for argument in arguments if argument.kind == "graph"]
        if graphs and len(source.outputs) == 1 and has_known_regions(source.target):
            single = graphs[-1].index in self._single_returns
            if source.is_hop_single_tensor_return != single and b'"as_none"' not in key_of(source.outputs[0]):
                problem = f"does not fit the call's graph, which returns {'one bare value' if single else 'a tuple'}"
                self._decoder.lose("malformed", (*path, "is_hop_single_tensor_return"), problem)

    def _is_fully_read(self, path: Path, arguments: list[Argument]) -> bool:
        inputs = (*path, "inputs")
        # Damage inside a nested graph is that graph's own affair.
        graphs = any(argument.kind == "graph" for argument in arguments)
        inputs_damaged = self._decoder.is_lost(inputs) if graphs else self._decoder.is_damaged(inputs)
        return not (inputs_damaged or self._decoder.is_damaged((*path, "outputs")) or UNREADABLE in arguments)

    def _new_group(self, key: Hashable, source: wire.Node, fully_read: bool) -> CallGroup:
        slots = tuple(Slot(given.name, wire.BY_KEYWORD.get(given.kind or 0)) for given in source.inputs)
        group = self._call_groups[key] = CallGroup(source.target, slots, [], fully_read)
        self._program.call_groups.append(group)
        return group

    def _read_subgraph(self, parent: Graph, raw: Raw, path: Path) -> Graph:
        limits = self._decoder.limits
        if path.count("as_graph") > limits.graph_depth:
            raise LimitError(limits, "graph_depth", "the nesting of graphs")
        source = self._decoder.decode(raw, wire.Subgraph, path)
        return self.read(source.graph, (*path, "graph"), source.name, parent)
