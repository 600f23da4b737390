"""Everything outside itself that a program uses: operators, imports, pytree types, devices and dtypes."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from pt2check.catalog.callees import Callee, resolve
from pt2check.catalog.loading import Traits
from pt2check.catalog.releases import parse_release
from pt2check.catalog.schema import OpSchema
from pt2check.program.graph import CallGroup, Node, leaves
from pt2check.program.model import Import, Program, Stored
from pt2check.program.regions import HIGHER_ORDER
from pt2check.program.treespec import NAMEDTUPLE, Tree

T = TypeVar("T")

_IMPORTING_HELPER = "torch.export.custom_ops._call_custom_autograd_function_in_pre_dispatch"


class Usage:
    def __init__(self, program: Program, custom_ops: Mapping[str, OpSchema]) -> None:
        self.program = program
        self.writer = parse_release(program.torch_version or "")
        self._custom_ops = custom_ops
        self._callees: dict[str, Callee] = {}

    def callee(self, target: str) -> Callee:
        if target not in self._callees:
            self._callees[target] = resolve(target, self.writer, self._custom_ops)
        return self._callees[target]

    @cached_property
    def call_groups(self) -> list[tuple[Callee, CallGroup]]:
        return [(self.callee(group.target), group) for group in self.program.call_groups]

    @cached_property
    def calls(self) -> dict[Callee, list[Node]]:
        """The nodes that call each target."""
        calls: dict[Callee, list[Node]] = {}
        for callee, group in self.call_groups:
            calls.setdefault(callee, []).extend(group.nodes)
        return calls

    @cached_property
    def mentions(self) -> dict[Callee, list[Node]]:
        """The nodes that call each target, or hand it to a higher-order operator."""
        mentions = {callee: nodes.copy() for callee, nodes in self.calls.items()}
        for node, target in self.literals("operator"):
            mentions.setdefault(self.callee(target), []).append(node)
        return mentions

    def literals(self, kind: str) -> Iterator[tuple[Node, str]]:
        """Each argument of one kind, with its node."""
        for group in self.program.call_groups:
            for i, argument in enumerate(group.nodes[0].arguments):
                if argument.kind == kind:
                    yield from ((node, node.arguments[i].value) for node in group.nodes)
                elif argument.kind == "dict":
                    for node in group.nodes:
                        yield from ((node, item.value) for item in leaves([node.arguments[i]]) if item.kind == kind)

    @cached_property
    def trees(self) -> list[tuple[str, Tree]]:
        """Each treespec that parses, with its field."""
        return [
            (f"graph_module.module_call_graph[{i}].signature.{field}", tree)
            for i, call in enumerate(self.program.module_calls)
            if call.signature
            for field, tree in (("in_spec", call.signature.in_spec), ("out_spec", call.signature.out_spec))
            if isinstance(tree, Tree)
        ]

    @cached_property
    def pytree_types(self) -> dict[str, str]:
        """The registered name of each container type, with the first field that has it."""
        types: dict[str, str] = {}
        for field, tree in self.trees:
            for subtree in tree.subtrees():
                if subtree.class_name and subtree.class_name != NAMEDTUPLE:
                    types.setdefault(subtree.class_name, field)
        return types

    @cached_property
    def imports(self) -> list[Import]:
        member = self.program.member
        imports = self.program.imports.copy()
        for field, tree in self.trees:
            imports += [Import(name, "a treespec", member, field) for name in dict.fromkeys(tree.imports())]
        for node in self.mentions.get(self.callee(_IMPORTING_HELPER), ()):
            named = node.target == _IMPORTING_HELPER and node.arguments and node.arguments[0].kind == "str"
            name = node.arguments[0].value if named else "<a name that is computed when it runs>"
            imports.append(Import(name, f"`{_IMPORTING_HELPER.rpartition('.')[2]}`", node=node))
        return imports

    @cached_property
    def stored(self) -> list[Stored]:
        return [*self.program.weights.values(), *self.program.constants.values()]

    @cached_property
    def devices(self) -> list[str]:
        samples = self.program.samples.tensors if self.program.samples else []
        devices = {tensor.device for tensor in self.program.tensors}
        devices |= {stored.tensor.device for stored in (*self.stored, *samples) if stored.tensor}
        return sorted(devices | {device for _, device in self.literals("device")})

    @cached_property
    def dtypes(self) -> list[str]:
        return sorted({tensor.dtype for tensor in self.program.tensors})

    @cached_property
    def traits(self) -> Traits:
        program = self.program
        features = {
            *program.features,
            *(feature for callee, group in self.call_groups for feature in _call_features(callee, group.nodes[0])),
            *(f"dtype:{dtype}" for dtype in self.dtypes),
            *(f"spec:{kind}" for kind in {spec.kind for spec in (*program.input_specs, *program.output_specs)}),
            *(f"global:{found.name}" for found in program.imports),
        }
        return Traits(self.writer, program.layout, program.schema_version or (0, 0), frozenset(features))


def once_per_usage(view: Callable[[Usage], T]) -> Callable[[Usage], T]:
    """For a view that several rules and the summary ask for. They share its result, so none may change it."""
    known: WeakKeyDictionary[Usage, T] = WeakKeyDictionary()

    @wraps(view)
    def remembered(usage: Usage) -> T:
        if usage not in known:
            known[usage] = view(usage)
        return known[usage]

    return remembered


def _call_features(callee: Callee, node: Node) -> Iterator[str]:
    outputs = [output.kind for output in node.outputs]
    if callee.kind == "helper":
        yield f"helper:{callee.name}"
    elif callee.kind == "higher-order":
        yield f"hop:{node.target.removeprefix(HIGHER_ORDER)}"
        if outputs == ["list"]:
            yield "hop-list-result"
        if callee.name == "higher_order.with_effects" and "none" in outputs:
            yield "effect-without-result"
