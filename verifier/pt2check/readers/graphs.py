"""Graphs, from the wire. This is the one loop that every node of a file goes through."""

from collections.abc import Hashable
from functools import partial

from msgspec import Raw

from pt2check.limits import LimitError
from pt2check.program.graph import UNREADABLE, Argument, Form, Graph, Node, Slot
from pt2check.program.model import Program
from pt2check.program.values import UNKNOWN, Opaque
from pt2check.readers import wire
from pt2check.readers.arguments import ArgumentReader
from pt2check.readers.decoding import Decoder, Path
from pt2check.readers.records import RecordReader


class GraphReader:
    def __init__(self, program: Program, decoder: Decoder, arguments: ArgumentReader, records: RecordReader) -> None:
        self.by_path: dict[Path, Graph] = {}
        self._program = program
        self._decoder = decoder
        self._arguments = arguments
        self._records = records
        self._forms: dict[Hashable, Form] = {}

    def read(self, source: wire.Graph, path: Path, name: str = "", parent: Graph | None = None) -> Graph:
        graph = Graph(len(self._program.graphs), name, f"{parent.path}.{name}".removeprefix(".") if parent else "")
        self._program.graphs.append(graph)
        self.by_path[path] = graph
        self._arguments.expect_tensors(source.tensor_values)
        graph.inputs = self._arguments.read_all(source.inputs, (*path, "inputs"))
        self._read_nodes(graph, source.nodes, (*path, "nodes"))
        graph.outputs = self._arguments.read_all(source.outputs, (*path, "outputs"))
        graph.values = self._records.table("tensor", source.tensor_values, (*path, "tensor_values"))
        graph.values |= self._records.table("int", source.sym_int_values, (*path, "sym_int_values"))
        graph.values |= self._records.table("float", source.sym_float_values, (*path, "sym_float_values"))
        graph.values |= self._records.table("bool", source.sym_bool_values, (*path, "sym_bool_values"))
        graph.values |= {name: Opaque(value.class_fqn) for name, value in source.custom_obj_values.items()}
        if source.is_single_tensor_return and (parent is None or len(source.outputs) != 1):
            problem = "is true, which only a nested graph with one output may have"
            self._decoder.lose("malformed", (*path, "is_single_tensor_return"), problem)
        if self._decoder.is_damaged(path):
            self._allow_for_damage(graph, path)
        return graph

    def _allow_for_damage(self, graph: Graph, path: Path) -> None:
        """Keep what was lost from being reported again, as a name with no definition or a value with no record."""
        damaged, lost = self._decoder.is_damaged, self._decoder.is_lost
        definitions = [(*path, "inputs"), *((*path, "nodes", i, "outputs") for i in range(len(graph.nodes)))]
        graph.whole = not (lost((*path, "nodes")) or lost((*path, "outputs")) or any(map(damaged, definitions)))
        if any(lost((*path, table)) for table in wire.Graph.__struct_fields__ if table.endswith("_values")):
            graph.values = dict.fromkeys(graph.bindings.producers, UNKNOWN) | graph.values

    def _read_nodes(self, graph: Graph, sources: list[wire.Node], path: Path) -> None:
        known, read = self._arguments.known.get, self._arguments.read
        subgraph = partial(self._read_subgraph, graph)
        problems, forms, index = self._decoder.problems, self._forms, graph.index
        for position, source in enumerate(sources):
            key: list[Hashable] = [source.target]
            arguments: list[Argument] = []
            outputs: list[Argument] = []
            reads: list[str] = []
            results: list[str] = []
            for given in source.inputs:
                # `b"" + raw` takes half as long as `bytes(raw)`.
                argument = known(b"" + given.arg) or read(
                    given.arg, (*path, position, "inputs", len(arguments), "arg"), subgraph
                )
                arguments.append(argument)
                reads += argument.names
                key += (given.name, given.kind, argument.type)
            key.append(None)
            for raw in source.outputs:
                output = known(b"" + raw) or read(raw, (*path, position, "outputs", len(outputs)))
                outputs.append(output)
                results += output.names
                key.append(output.type)
            whole = not problems or self._is_whole((*path, position), [*arguments, *outputs])
            key.append(whole)
            form = forms.get(tuple(key)) or self._new_form(tuple(key), source, whole)
            node = Node(
                index, source.name, form.target, form.slots, arguments, outputs, reads, results, source.metadata
            )
            form.nodes.append(node)
            graph.nodes.append(node)

    def _is_whole(self, path: Path, arguments: list[Argument]) -> bool:
        inputs = (*path, "inputs")
        # Damage inside a nested graph is that graph's own affair.
        graphs = any(argument.kind == "graph" for argument in arguments)
        inputs_damaged = self._decoder.is_lost(inputs) if graphs else self._decoder.is_damaged(inputs)
        return not (inputs_damaged or self._decoder.is_damaged((*path, "outputs")) or UNREADABLE in arguments)

    def _new_form(self, key: Hashable, source: wire.Node, whole: bool) -> Form:
        slots = tuple(Slot(given.name, wire.BY_KEYWORD.get(given.kind or 0)) for given in source.inputs)
        form = self._forms[key] = Form(source.target, slots, [], whole)
        self._program.forms.append(form)
        return form

    def _read_subgraph(self, parent: Graph, raw: Raw, path: Path) -> Graph:
        limits = self._decoder.limits
        if path.count("as_graph") > limits.graph_depth:
            raise LimitError(limits, "graph_depth", "the nesting of graphs")
        source = self._decoder.decode(raw, wire.Subgraph, path)
        return self.read(source.graph, (*path, "graph"), source.name, parent)
