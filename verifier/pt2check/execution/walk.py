"""One call of a program: its nodes in order, each on the results of those before it.

The walk moves values between nodes and graphs, and never looks inside a tensor. Its kernels do, so the same walk
serves fake tensors and real ones. What cannot be called leaves its results unknown, and the walk goes on without them.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from msgspec import Struct

from pt2check.analysis.context import Context
from pt2check.catalog.callees import Callee, named_arguments
from pt2check.common.text import counted
from pt2check.execution import control_flow, operators
from pt2check.execution.operators import ENTERS_MODE, EXITS_MODE, BadArgumentsError, CannotCallError, Function, Reason
from pt2check.limits import LimitError
from pt2check.program.graph import REFERENCES, Argument, CallGroup, Graph, Node

# It is called after each node that ran, with the values of the node's graph, and may replace the node's results there.
Observer = Callable[[Node, dict[str, Any]], None]


class Unknown(Struct, frozen=True):
    """Stands for a value that we do not have."""

    reason: Reason


class Operation(Struct, eq=False):
    """How the nodes of one call group are called."""

    group: CallGroup
    callee: Callee
    function: Function | None
    # The name of each of a node's arguments, and which of them are passed by position and by keyword.
    names: list[str]
    positional: list[int]
    keywords: dict[str, int]

    def split(self, given: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
        return [given[i] for i in self.positional], {name: given[i] for name, i in self.keywords.items()}

    def call(self, given: Sequence[Any]) -> Any:
        assert self.function
        args, kwargs = self.split(given)
        return self.function(*args, **kwargs)


class Kernels(control_flow.FlowKernels, Protocol):
    """All that a walk does with tensors."""

    def function_for(self, callee: Callee) -> Function | None: ...

    def device(self, name: str) -> Any: ...

    def call(self, operation: Operation, node: Node, given: list[Any]) -> Any:
        """Raises BadArgumentsError or CannotCallError."""

    def without_call(self, operation: Operation, node: Node, given: list[Any], walk: "Walk", why: Unknown) -> list[Any]:
        """A value for each result of a node that is not called."""


class NodeError(Exception):
    """A node refuses the values that reach it."""

    def __init__(self, node: Node, operation: Operation, given: list[Any], why: str) -> None:
        super().__init__(why)
        self.node = node
        self.operation = operation
        self.given = given


class _MiscountError(BadArgumentsError):
    """A call gives another number of results than its node lists."""


class Schedule:
    """What all walks of a program share: each node's call group, and the values that it is the last to need."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._groups = {node: group for group in context.program.call_groups for node in group.nodes}
        self._steps: dict[Graph, list[tuple[Node, CallGroup, list[str]]]] = {}

    def steps(self, graph: Graph) -> list[tuple[Node, CallGroup, list[str]]]:
        if graph not in self._steps:
            last_use = {name: node for node in graph.nodes for name in (*node.results, *node.reads)}
            for name in (name for output in graph.outputs for name in output.names):
                last_use.pop(name, None)
            freed: dict[Node, list[str]] = {node: [] for node in graph.nodes}
            for name, node in last_use.items():
                freed[node].append(name)
            self._steps[graph] = [(node, self._groups[node], freed[node]) for node in graph.nodes]
        return self._steps[graph]


class Walk:
    def __init__(self, schedule: Schedule, kernels: Kernels, observer: Observer | None = None) -> None:
        self.kernels = kernels
        self._observer = observer
        self.ran: set[Node] = set()
        self.skipped: dict[Node, Reason] = {}
        # The operators that could not be called, as opposed to those that only lacked their inputs.
        self.obstacles: dict[Reason, Counter[str]] = {}
        # The values of each graph that is under way, the innermost last.
        self.frames: list[dict[str, Any]] = []
        self._schedule = schedule
        self._context = schedule.context
        self._operations: dict[CallGroup, Operation] = {}
        self._loop_steps = 0
        # How many modes the program has entered that the kernels cannot.
        self._modes = 0

    def graph(self, graph: Graph, inputs: Sequence[Any]) -> list[Any]:
        """The graph's outputs. Raises NodeError."""
        if len(inputs) != len(graph.inputs):
            raise CannotCallError
        values = {taken.name: value for taken, value in zip(graph.inputs, inputs, strict=True) if taken.name}
        self.frames.append(values)
        try:
            for node, group, freed in self._schedule.steps(graph):
                self._step(node, self._operations.get(group) or self._operation(group), values)
                for name in freed:
                    del values[name]
            return [self._value(output, values) for output in graph.outputs]
        finally:
            self.frames.pop()

    def count_loop_step(self) -> None:
        self._loop_steps += 1
        if self._loop_steps > self._context.limits.loop_steps:
            raise LimitError(self._context.limits, "loop_steps", "the number of steps that its loops take in one call")

    def _step(self, node: Node, operation: Operation, values: dict[str, Any]) -> None:
        given: list[Any] = []
        try:
            given = [values[a.value] if a.kind == "tensor" else self._value(a, values) for a in node.arguments]
            if operation.callee.name in control_flow.BY_NAME and not self._modes:
                result = control_flow.BY_NAME[operation.callee.name](self, node, *given)
            elif operation.function is None or self._modes:
                raise CannotCallError(self._why_not(node, operation))
            elif unknown := _first_unknown(node, values):
                self._skip(node, operation, given, values, unknown)
                return
            else:
                result = self.kernels.call(operation, node, given)
            _bind(node, result, values)
            self.ran.add(node)
            if self._observer:
                self._observer(node, values)
        except BadArgumentsError as error:
            # With no schema, we do not know for sure how the file lists a call's results.
            if not isinstance(error, _MiscountError) or operation.callee.schema:
                raise NodeError(node, operation, given, str(error)) from None
            self._give_up(node, operation, given, values, "unsupported")
        except CannotCallError as error:
            self._give_up(node, operation, given, values, error.reason)

    def _give_up(self, node: Node, operation: Operation, given: list[Any], values: dict[str, Any], why: Reason) -> None:
        self.obstacles.setdefault(why, Counter())[operation.callee.name] += 1
        self._skip(node, operation, given, values, Unknown(why))

    def _why_not(self, node: Node, operation: Operation) -> Reason:
        if operation.function is None and node.target.endswith(ENTERS_MODE):
            self._modes += 1
        elif self._modes and node.target.endswith(EXITS_MODE):
            self._modes -= 1
            return "mode"
        if self._modes:
            return "mode"
        if operation.callee.name.startswith("export.access_subclass"):
            return "subclass"
        return "custom" if operators.is_from_library(operation.callee) else "unsupported"

    def _skip(self, node: Node, operation: Operation, given: list[Any], values: dict[str, Any], why: Unknown) -> None:
        self.skipped[node] = why.reason
        values.update(zip(node.results, self.kernels.without_call(operation, node, given, self, why), strict=True))

    def _value(self, argument: Argument, values: dict[str, Any]) -> Any:
        match argument.kind:
            case "int":
                return argument.value
            case kind if kind in REFERENCES:
                return values[argument.value]
            case "list":
                return [self._value(item, values) for item in argument.value]
            case "dict":
                return {key: self._value(item, values) for key, item in argument.value.items()}
            case "dtype" | "layout" | "memory_format":
                return operators.constant(argument.value)
            case "device":
                return self.kernels.device(argument.value)
            case "operator":
                callee = self._context.usage.callee(argument.value)
                if callee.is_operator and (function := self.kernels.function_for(callee)):
                    return function
                raise CannotCallError("custom" if operators.is_from_library(callee) else "unsupported")
            case "unknown":
                raise CannotCallError
        return argument.value

    def _operation(self, group: CallGroup) -> Operation:
        callee, node = self._context.usage.callee(group.target), group.nodes[0]
        function = self.kernels.function_for(callee)
        names = [slot.name for slot in node.slots]
        if callee.schema:
            names = [name for name, _ in named_arguments(node, callee.schema)]
        if callee.kind == "helper":
            positional = [i for i, slot in enumerate(node.slots) if not slot.by_keyword]
            keywords = {slot.name: i for i, slot in enumerate(node.slots) if slot.by_keyword}
        elif hasattr(function, "_schema") and all(names):
            try:
                positional, keywords = operators.as_python_call(function, {name: i for i, name in enumerate(names)})
            except CannotCallError:
                function, positional, keywords = None, [], {}
        else:
            positional = [i for i, name in enumerate(names) if not name]
            keywords = {name: i for i, name in enumerate(names) if name}
        self._operations[group] = Operation(group, callee, function, names, positional, keywords)
        return self._operations[group]


def _first_unknown(node: Node, values: dict[str, Any]) -> Unknown | None:
    """One of a subclass, such as a quantized weight, is for the kernels to take or refuse."""
    for name in node.reads:
        if type(value := values[name]) is Unknown:
            return value
    return None


def _bind(node: Node, result: Any, values: dict[str, Any]) -> None:
    """Give the parts of a result the names that the node has for them."""
    outputs = node.outputs
    if len(outputs) == 1 and outputs[0].kind != "list":
        # A higher-order call returns a list even where its node has one output.
        if isinstance(result, (list, tuple)) and len(result) == 1:
            (result,) = result
        if outputs[0].kind in REFERENCES:
            values[outputs[0].value] = result
    elif len(outputs) == 1:
        _bind_each(outputs[0].items, result, values)
    elif outputs:
        _bind_each(outputs, result, values)


def _bind_each(outputs: Sequence[Argument], results: Any, values: dict[str, Any]) -> None:
    if not isinstance(results, list | tuple):
        results = [results]
    if len(results) != len(outputs):
        raise _MiscountError(miscount(len(results), len(outputs)))
    for output, result in zip(outputs, results, strict=True):
        if output.kind == "list":
            _bind_each(output.items, result, values)
        elif output.name:
            values[output.name] = result


def miscount(given: int, listed: int) -> str:
    return f"it gives {counted(given, 'tensor')}, where the program expects {listed:,}"
