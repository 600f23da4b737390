"""A program with its weights, ready to be called as `module()` would be."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from msgspec import Struct

from pt2check.analysis.context import Context, Progress
from pt2check.analysis.interface import Port
from pt2check.analysis.mutations import mutated_inputs
from pt2check.catalog.callees import Callee
from pt2check.execution.fake_kernels import concrete_at
from pt2check.execution.fakes import Concrete
from pt2check.execution.trial.differences import are_identical
from pt2check.execution.trial.kernels import RealKernels
from pt2check.execution.trial.storage import Store, copied
from pt2check.execution.walk import NodeError, Schedule, Unknown, Walk
from pt2check.limits import LimitError, variable
from pt2check.program.findings import UndecidedError
from pt2check.program.model import USER_INPUTS, USER_OUTPUTS, Container, Stored, Unseen
from pt2check.program.values import ITEM_BYTES

_MUTATIONS = ("buffer_mutation", "parameter_mutation", "user_input_mutation")
# Batch norm writes to these, though its schema does not say so.
_STATISTICS = ("running_mean", "running_var")
_PROGRESS_SECONDS = 0.1


class Result(Struct):
    """What one call did."""

    walk: Walk
    # Empty if the call failed.
    outputs: list[Any] = []
    # The inputs as the call left them.
    inputs: list[Any] = []
    failure: NodeError | None = None
    drew_random_numbers: bool = False


class Draws:
    """Whether the random generator was used."""

    used = False


@contextmanager
def seeded(seed: int) -> Iterator[Draws]:
    """The caller's random state is put back afterwards."""
    generator, draws = torch.default_generator, Draws()
    before = generator.get_state()
    fresh = generator.manual_seed(seed).get_state()
    try:
        yield draws
        draws.used = not torch.equal(fresh, generator.get_state())
    finally:
        generator.set_state(before)


class Runnable:
    """What the instances of one program share."""

    def __init__(self, schedule: Schedule, progress: Progress | None) -> None:
        self.schedule = schedule
        self.context = schedule.context
        self._progress = progress

    def instance(self) -> "Instance":
        """With the state that was saved."""
        program, written = self.context.program, self._maybe_written
        stored = {spec.name: held for spec in program.input_specs if (held := program.stored(spec))}
        store = Store(self.context.limits)
        tensors = store.tensors(
            (held for name, held in stored.items() if name not in written),
            (held for name, held in stored.items() if name in written),
        )
        return Instance(self, {name: tensors[id(held)] for name, held in stored.items()}, store.borrowed)

    @cached_property
    def _maybe_written(self) -> set[str]:
        """The inputs of the graph that an operator may write to, with or without a schema that says so."""
        program, usage = self.context.program, self.context.usage
        written = set(mutated_inputs(usage))
        targets = {spec.target for spec in program.output_specs if spec.kind in _MUTATIONS}
        written |= {spec.name for spec in program.input_specs if spec.target in targets}
        writers = [callee for callee in usage.calls if callee.kind == "custom" or _may_write(callee)]
        if any(callee.kind == "custom" for callee in writers):
            return {spec.name for spec in program.input_specs}
        for callee in writers:
            for node in usage.calls[callee]:
                written.update(name for key in _STATISTICS if (given := node.argument(key)) for name in given.names)
        if writers:
            written |= {spec.name for spec in program.input_specs if spec.kind != "parameter"}
        return written

    def samples(self) -> list[Any] | None:
        """One value for each flat input, or None if the program has none that we can read."""
        samples, store = self.context.calling.samples, Store(self.context.limits)
        if len(samples) != len(self.context.interface.inputs):
            return None
        return [_sample(leaf, port, store) for port, leaf in samples]

    def random_outputs(self, inputs: list[Any]) -> set[int]:
        """The `id` of each port whose value, after a call on these inputs, changes with the seed."""
        interface = self.context.interface
        first, second = (self.instance().call(inputs, seed) for seed in (0, 1))
        values = ([*result.outputs, *result.inputs] for result in (first, second))
        pairs = zip((*interface.outputs, *interface.inputs), *values, strict=False)
        return {id(port) for port, one, other in pairs if not are_identical(one, other)}

    def check_memory(self) -> None:
        """Raises LimitError if the records show that a call on the samples cannot fit."""
        context = self.context
        stored = {context.program.graph.value_of(argument) for argument in context.program.graph.inputs}
        for info in (info for info in context.program.tensors if info not in stored and 0 not in info.strides):
            tensor = concrete_at(info, context.interface.hints)
            if isinstance(tensor, Concrete):
                size = math.prod(tensor.sizes) * ITEM_BYTES.get(tensor.dtype, 1)
                if size > context.limits.memory_bytes:
                    raise LimitError(context.limits, "memory_bytes", f"a tensor of {size:,} bytes")

    def counter(self) -> Callable[[], None] | None:
        """A function to call for each node of one call, which reports the progress now and then."""
        if self._progress is None:
            return None
        progress, total = self._progress, sum(len(graph.nodes) for graph in self.context.program.graphs)
        done, reported_at = 0, 0.0

        def count() -> None:
            nonlocal done, reported_at
            done += 1
            if time.monotonic() - reported_at > _PROGRESS_SECONDS:
                reported_at = time.monotonic()
                progress(min(done, total), total)

        return count


class Instance:
    """Its buffers keep what one call writes to them for the next."""

    def __init__(self, runnable: Runnable, state: dict[str, Any], borrowed: set[int]) -> None:
        self.state = state
        self._borrowed = borrowed
        self._runnable = runnable
        self._context: Context = runnable.context

    def call(self, inputs: list[Any], seed: int = 0, kernels: RealKernels | None = None) -> Result:
        """The inputs are left as they are. Raises UndecidedError if the call passes a limit."""
        program = self._context.program
        kernels = kernels or RealKernels(self._context, self._runnable.counter())
        kernels.borrowed = self._borrowed
        walk = Walk(self._runnable.schedule, kernels)
        try:
            own = {spec.name: value for spec, value in zip(program.user_inputs, copied(inputs), strict=True)}
            walk.frames += [self.state, own]
            with kernels.prepared(), seeded(seed) as draws:
                returned = walk.graph(program.graph, self._graph_inputs(own))
                self._write_back(returned, own)
        except NodeError as failure:
            failure.__context__ = None
            return Result(walk, failure=failure.with_traceback(None))
        except MemoryError:
            raise UndecidedError("out-of-memory", f"it ran out of memory ({variable('memory_bytes')})") from None
        finally:
            walk.frames.clear()
        outputs = [
            value for spec, value in zip(program.output_specs, returned, strict=True) if spec.kind in USER_OUTPUTS
        ]
        return Result(walk, outputs, [own[spec.name] for spec in program.user_inputs], None, draws.used)

    def _graph_inputs(self, own: dict[str, Any]) -> list[Any]:
        values = []
        for spec in self._context.program.input_specs:
            if spec.kind in USER_INPUTS:
                values.append(own[spec.name])
            else:
                values.append(torch.empty(0) if spec.kind == "token" else self.state.get(spec.name, Unknown("custom")))
        return values

    def _write_back(self, returned: list[Any], own: dict[str, Any]) -> None:
        """A functional program returns the new value of what it mutates."""
        program = self._context.program
        by_target = {spec.target: spec.name for spec in program.input_specs if spec.name in self.state}
        for spec, value in zip(program.output_specs, returned, strict=True):
            if spec.kind not in _MUTATIONS:
                continue
            is_input = spec.kind == "user_input_mutation"
            values, name = (own, spec.target) if is_input else (self.state, by_target.get(spec.target))
            if name is None or not isinstance(values.get(name), torch.Tensor):
                continue
            try:
                values[name].copy_(value)
            except (RuntimeError, TypeError):
                values[name] = value if isinstance(value, Unknown) else Unknown("broken")


def _may_write(callee: Callee) -> bool:
    return bool(callee.schema and (callee.schema.written or "running_mean" in callee.schema.by_name))


def _sample(leaf: Any, port: Port, store: Store) -> Any:
    if isinstance(leaf, Stored):
        return store.tensor(leaf, written=False)
    if not isinstance(leaf, Container | Unseen):
        return leaf
    return Unknown("subclass") if port.argument.names else port.argument.value
