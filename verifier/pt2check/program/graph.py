"""Graphs, their calls and the arguments of those calls.

Nothing here points back at its owner: most of these objects are hidden from the garbage collector, which could
not free a cycle of them.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Literal, Protocol

from msgspec import Struct

from pt2check.common.grouping import grouped
from pt2check.program.values import ValueInfo

Kind = Literal[
    "tensor", "sym_int", "sym_float", "sym_bool", "object",
    "none", "int", "float", "bool", "complex", "str", "dtype", "layout", "memory_format", "device",
    "operator", "graph", "list", "dict", "unknown",
]  # fmt: skip
REFERENCES = frozenset({"tensor", "sym_int", "sym_float", "sym_bool", "object"})


class Argument(Struct, frozen=True, gc=False):
    """A reference to a value by its name, a literal, a graph, or a list or dict of arguments."""

    kind: Kind
    value: Any
    # The kind and, for a list, the kinds inside it: all that decides whether it fits a parameter.
    type: str
    names: tuple[str, ...] = ()

    @property
    def items(self) -> tuple["Argument", ...]:
        """The items of a list. Any other argument stands for itself."""
        items: tuple[Argument, ...] = self.value if self.kind == "list" else (self,)
        return items

    @property
    def name(self) -> str | None:
        return self.names[0] if self.kind in REFERENCES else None

    def __hash__(self) -> int:
        return hash((self.type, self.names if self.kind == "dict" else self.value))

    def __str__(self) -> str:
        match self.kind:
            case "list":
                return f"[{', '.join(map(str, self.value))}]"
            case "dict":
                return f"{{{', '.join(f'{key!r}: {item}' for key, item in self.value.items())}}}"
            case "graph":
                return str(self.value.name)
            case "str":
                return repr(self.value[:60])
            case "unknown":
                return "?"
        return str(self.value)


def reference(kind: Kind, name: str) -> Argument:
    return Argument(kind, name, kind, (name,))


def literal(kind: Kind, value: object) -> Argument:
    return Argument(kind, value, kind)


def list_of(arguments: Iterable[Argument]) -> Argument:
    items = tuple(arguments)
    inside = " | ".join(sorted({item.type for item in items}))
    return Argument("list", items, f"list[{inside}]", tuple([name for item in items for name in item.names]))


def dict_of(items: dict[str, Argument]) -> Argument:
    return Argument("dict", items, "dict", tuple(name for item in items.values() for name in item.names))


def leaves(arguments: Iterable[Argument]) -> Iterator[Argument]:
    """The arguments with every list and dict opened, in order."""
    pending = list(arguments)[::-1]
    while pending:
        argument = pending.pop()
        if argument.kind == "list":
            pending.extend(reversed(argument.value))
        elif argument.kind == "dict":
            pending.extend(reversed(argument.value.values()))
        else:
            yield argument


NONE = literal("none", None)
UNREADABLE = literal("unknown", None)


class Metadata(Protocol):
    """A node's metadata, as the texts that a save writes."""

    nn_module_stack: str | None
    torch_fn: str | None
    source_fn_stack: str | None
    custom: str | None

    @property
    def from_node(self) -> object:
        """Still encoded, but equal where the texts are spelled alike."""

    def text(self, key: str) -> str | None:
        """Any of the texts above, or `stack_trace` or `from_node`. Those two are long, and decoded only here."""

    def from_node_loads(self) -> bool:
        """Whether `from_node` is absent or a JSON list, as torch requires."""


class Slot(Struct, frozen=True, gc=False):
    """How an argument is passed. Releases before 2.7 do not record whether it is by keyword."""

    name: str
    by_keyword: bool | None


class Node(Struct, eq=False, gc=False):
    """One call. A `getitem` is folded into the call whose result it takes apart."""

    graph: int
    # The node's own name where the file has one, which need not be the name of a value.
    label: str | None
    # Empty if it could not be read.
    target: str
    slots: tuple[Slot, ...]
    # These are tuples, which the garbage collector stops watching, as it cannot a list.
    arguments: tuple[Argument, ...]
    # One for each value that the operator's schema returns. A list of tensors is one output.
    outputs: tuple[Argument, ...]
    # The name of each value inside `arguments`, in order and with repeats.
    reads: tuple[str, ...]
    # The name of each value inside `outputs`: those that the node defines.
    results: tuple[str, ...]
    metadata: Metadata

    @property
    def name(self) -> str:
        return self.label or (self.results[0] if self.results else self.target.removesuffix(".default").split(".")[-1])

    def argument(self, name: str) -> Argument | None:
        return next((value for slot, value in zip(self.slots, self.arguments, strict=True) if slot.name == name), None)


class CallGroup(Struct, eq=False):
    """Calls with the same target, argument names and types, and output types. A check of one holds for all."""

    target: str
    slots: tuple[Slot, ...]
    nodes: list[Node]
    # Whether every argument and output could be read.
    fully_read: bool = True


class Graph(Struct, eq=False, dict=True):
    index: int
    name: str
    # The names of the graphs that lead to this one, joined by dots. Empty for the top graph.
    path: str
    inputs: list[Argument] = []
    nodes: list[Node] = []
    outputs: list[Argument] = []
    values: dict[str, ValueInfo] = {}
    # False if a definition could not be read, so that a name may be defined without our knowing.
    fully_read: bool = True

    @cached_property
    def bindings(self) -> "Bindings":
        return bind(self)

    @cached_property
    def readers(self) -> dict[str, list[Node]]:
        return grouped((name, node) for node in self.nodes for name in dict.fromkeys(node.reads))

    def value_of(self, argument: Argument) -> ValueInfo | None:
        return self.values.get(argument.value) if argument.kind in REFERENCES else None


class Bindings(Struct):
    """Where each name of a graph comes from. None stands for the graph's inputs, or for its outputs as a reader."""

    producers: dict[str, Node | None]
    redefinitions: list[tuple[Node | None, str]]
    # Reads of a name that has no definition yet, or none at all.
    early_reads: list[tuple[Node | None, str]]


def bind(graph: Graph) -> Bindings:
    bindings = Bindings({}, [], [])
    producers = bindings.producers
    for name in (name for argument in graph.inputs for name in argument.names):
        if name in producers:
            bindings.redefinitions.append((None, name))
        producers[name] = None
    for node in graph.nodes:
        for name in node.reads:
            if name not in producers:
                bindings.early_reads.append((node, name))
        for name in node.results:
            if name in producers:
                bindings.redefinitions.append((node, name))
            else:
                producers[name] = node
    returned = (name for argument in graph.outputs for name in argument.names)
    bindings.early_reads += [(None, name) for name in returned if name not in producers]
    return bindings
