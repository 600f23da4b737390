"""Takes the calls out of exported programs, and picks those that differ most."""

import operator
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.utils._pytree import tree_leaves, tree_map_only

from tools.backends.probes import Call, Operand

_MOST_ELEMENTS = 40_000


class _Recorder(torch.fx.Interpreter):
    def __init__(self, program: ExportedProgram) -> None:
        super().__init__(program.graph_module)
        specs = program.graph_signature.input_specs
        self.variable = {spec.arg.name for spec in specs if spec.kind == InputKind.USER_INPUT}
        self.calls: list[Call] = []

    def run_node(self, node: torch.fx.Node) -> Any:
        if any(source.name in self.variable for source in node.all_input_nodes):
            self.variable.add(node.name)
        if isinstance(node.target, torch._ops.OpOverload) and node.target._schema.returns:
            args, kwargs = torch.fx.map_arg((node.args, node.kwargs), self._argument)
            args, kwargs = _plain(args), {name: _plain(value) for name, value in kwargs.items()}
            self.calls.append(Call(str(node.target), tuple(args), kwargs, _used(node)))
        return super().run_node(node)

    def _argument(self, node: torch.fx.Node) -> Any:
        def operand(tensor: torch.Tensor) -> Operand:
            return Operand(tensor.detach().clone(memory_format=torch.contiguous_format), node.name not in self.variable)

        return tree_map_only(torch.Tensor, operand, self.env[node])


def _plain(value: Any) -> Any:
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _used(node: torch.fx.Node) -> tuple[int, ...] | None:
    results = node.meta.get("val")
    if not isinstance(results, list | tuple):
        return None
    read = {user.args[1] for user in node.users if user.target is operator.getitem and user.users}
    used = tuple(index for index in range(len(results)) if index in read)
    return used if 0 < len(used) < len(results) else None


def calls_of(program: ExportedProgram) -> list[Call]:
    """Each call that the program makes on its sample inputs, but for those on empty or large tensors."""
    recorder = _Recorder(program)
    inputs = program._graph_module_flat_inputs(*program.example_inputs)
    with torch.no_grad():
        recorder.run(*tree_map_only(torch.Tensor, torch.clone, inputs), enable_io_processing=False)
    return [
        call
        for call in recorder.calls
        if all(0 < x.tensor.numel() <= _MOST_ELEMENTS and x.tensor.layout == torch.strided for x in call.operands)
        or call.op.startswith("aten.cat.")
    ]


def _traits(call: Call) -> set[tuple[object, ...]]:
    """A coarse description of a call: two with the same traits are likely to meet the same fate."""
    given: dict[object, Any] = dict([*enumerate(call.args), *call.kwargs.items()])
    traits: set[tuple[object, ...]] = {("given", *given), ("used", call.used)}
    traits.add(("shapes differ", len({operand.tensor.shape for operand in call.operands}) > 1))
    for place, value in given.items():
        if isinstance(value, list):
            traits.add((place, "length", min(len(value), 7)))
        for leaf in tree_leaves(value):
            if isinstance(leaf, Operand):
                traits |= {(place, leaf.tensor.dtype), (place, "rank", leaf.tensor.dim()), (place, leaf.constant)}
            elif isinstance(leaf, int | float) and not isinstance(leaf, bool):
                traits.add((place, type(leaf), leaf if leaf in (-1, 0, 1, 2) else "above" if leaf > 0 else "below"))
            else:
                traits.add((place, repr(leaf)))
    return traits


def by_operator(calls: Iterable[Call]) -> dict[str, list[Call]]:
    groups: dict[str, list[Call]] = {}
    for call in calls:
        groups.setdefault(call.op, []).append(call)
    return groups


def varied(calls: Iterable[Call], most: int, beside: Iterable[Call] = ()) -> Iterator[Call]:
    """Up to `most` calls of each operator, each with a trait that is new, also to the calls `beside`.

    Ordinary calls come first, and then those with the fewest new traits, so that a failure has few possible causes.
    """
    earlier = by_operator(beside)
    for op, group in by_operator(calls).items():
        seen = set().union(*map(_traits, earlier.get(op, [])))
        left = {call: _traits(call) for call in group}
        for _ in range(most):
            left = {call: traits for call, traits in left.items() if traits - seen}
            if not left:
                break
            ranks = {call: (_has_scalar_input(call), len(left[call] - seen) if seen else 0) for call in left}
            chosen = min(ranks, key=ranks.__getitem__)
            seen |= left[chosen]
            yield chosen


def _has_scalar_input(call: Call) -> bool:
    return any(operand.tensor.dim() == 0 and not operand.constant for operand in call.operands)
