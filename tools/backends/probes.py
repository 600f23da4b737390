"""A probe is a small program to hand to a converter: a whole model, or single calls of operators, side by side."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import torch
from torch.export import Dim, ExportedProgram
from torch.utils._pytree import tree_leaves, tree_map_only


class Model(torch.nn.Module):
    """A function as a module. With `state`, the function takes the module first, to reach its layers and buffers."""

    def __init__(self, function: Callable[..., Any], **state: Any) -> None:
        super().__init__()
        self.function = function
        self.stateful = bool(state)
        for name, value in state.items():
            if isinstance(value, torch.nn.Parameter | torch.nn.Module):
                setattr(self, name, value)
            else:
                self.register_buffer(name, value)

    def forward(self, *inputs: Any) -> Any:
        return self.function(self, *inputs) if self.stateful else self.function(*inputs)


@dataclass
class Whole:
    """A model and its inputs."""

    name: str
    model: Callable[..., Any]
    inputs: tuple[Any, ...]
    # For each input, its dynamic dimensions.
    dynamic: tuple[Any, ...] | None = None
    # What the probe is about, and so what a failure is put down to: an operator, `input`, `output` or `weight`.
    subject: str | None = None
    # Inputs of a second call, where they are not those of the first.
    later: tuple[Any, ...] | None = None
    training: bool = False

    def export(self) -> ExportedProgram:
        model = self.model if isinstance(self.model, torch.nn.Module) else Model(self.model)
        # `Model.forward` takes all of its inputs as one argument.
        dynamic = (self.dynamic,) if self.dynamic and isinstance(model, Model) else self.dynamic
        inputs = tree_map_only(torch.Tensor, torch.clone, self.inputs)
        return torch.export.export(model.train(self.training), inputs, dynamic_shapes=dynamic)


@dataclass(frozen=True, eq=False)
class Operand:
    """A tensor argument. A constant one becomes a buffer of the probe, and any other an input."""

    tensor: torch.Tensor
    constant: bool = False


@dataclass(frozen=True, eq=False)
class Call:
    """One call of an operator, with real arguments."""

    op: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)
    # The results that are read, if the operator has several and not all are.
    used: tuple[int, ...] | None = None
    dynamic: Literal["first", "all"] | None = None

    @property
    def overload(self) -> Any:
        namespace, packet, overload = self.op.split(".")
        return getattr(getattr(getattr(torch.ops, namespace), packet), overload)

    @cached_property
    def operands(self) -> list[Operand]:
        return [leaf for leaf in tree_leaves((self.args, self.kwargs)) if isinstance(leaf, Operand)]

    @cached_property
    def name(self) -> str:
        """The same for the same call in every run, whatever the tensors hold."""
        shown = self.with_operands(lambda x: f"{x.tensor.dtype}{list(x.tensor.shape)}{x.constant}")
        digest = hashlib.sha256(repr((shown.args, shown.kwargs, self.used, self.dynamic)).encode()).hexdigest()
        return f"{self.op}#{digest[:10]}"

    def with_operands(self, change: Callable[[Operand], Any]) -> "Call":
        args, kwargs = tree_map_only(Operand, change, (self.args, self.kwargs))
        return replace(self, args=args, kwargs=kwargs)

    def apply(self, tensor_for: Callable[[Operand], torch.Tensor]) -> list[Any]:
        given = self.with_operands(tensor_for)
        args = list(given.args)
        if self.overload._schema.is_mutable:
            # Writing to an input has probes of its own.
            args[0] = tree_map_only(torch.Tensor, torch.clone, args[0])
        result = self.overload(*args, **given.kwargs)
        results = list(result) if isinstance(result, list | tuple) else [result]
        return results if self.used is None else [results[index] for index in self.used]

    def works(self) -> bool:
        try:
            self.apply(lambda operand: operand.tensor.clone())
        except Exception:
            return False
        return True


def side_by_side(calls: Sequence[Call]) -> Whole:
    """One model that makes each call on inputs of its own, and returns the results of each as a list."""
    inputs: list[torch.Tensor] = []
    dynamic: list[dict[int, Any]] = []
    buffers: dict[str, torch.Tensor] = {"unused": torch.zeros(1)}
    for call in calls:
        for operand in call.operands:
            if operand.constant:
                buffers[f"constant{len(buffers)}"] = operand.tensor.clone()
                continue
            inputs.append(operand.tensor)
            dimensions = range(operand.tensor.dim())[: {None: 0, "first": 1, "all": None}[call.dynamic]]
            dynamic.append({d: Dim.AUTO(max=64) for d in dimensions if 1 < operand.tensor.shape[d] <= 64})
        if all(operand.constant for operand in call.operands):
            inputs.append(torch.ones(2))
            dynamic.append({})

    def forward(module: torch.nn.Module, *given: torch.Tensor) -> list[list[Any]]:
        variables = iter(given)
        constants = (getattr(module, name) for name in list(buffers)[1:])
        results = []
        for call in calls:
            results.append(call.apply(lambda operand: next(constants if operand.constant else variables)))
            if all(operand.constant for operand in call.operands):
                # Converters refuse a model that reads no input.
                results[-1].append(next(variables).neg())
        return results

    name = "+".join(call.name for call in calls)
    subject = calls[0].op if len(calls) == 1 else None
    return Whole(name, Model(forward, **buffers), tuple(inputs), tuple(dynamic) if any(dynamic) else None, subject)
