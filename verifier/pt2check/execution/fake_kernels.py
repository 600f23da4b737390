"""A walk's kernels with no data: each tensor is its dtype, sizes and strides. They also estimate the call's cost."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from pt2check.analysis.context import Context
from pt2check.catalog.callees import Callee
from pt2check.execution import fakes, operators
from pt2check.execution.calls import has_old_writer
from pt2check.execution.costs import Cost, cost_of
from pt2check.execution.failures import OVERFLOW, torch_says
from pt2check.execution.fakes import Concrete, Faker, TooManyPiecesError
from pt2check.execution.operators import Ambient, BadArgumentsError, CannotCallError, Function
from pt2check.execution.preconditions import unmet_precondition
from pt2check.execution.walk import Operation, Unknown, Walk, miscount
from pt2check.program.graph import Node, leaves
from pt2check.program.symbolic import Point, is_data_dependent
from pt2check.program.values import Scalar, Tensor, ValueInfo, value_at


class _Derived(Struct):
    result: Any = None
    cost: Cost = Cost()
    refusal: str | None = None
    undecidable: bool = False


class Deriver:
    """Remembers each result by the operator and its arguments, for all the walks of one program."""

    def __init__(self, faker: Faker) -> None:
        self._faker = faker
        self._known: dict[tuple[Any, ...], _Derived] = {}

    def derive(self, operation: Operation, node: Node, given: list[Any], ambient: Ambient) -> _Derived:
        # The types tell 1 from 1.0 and True, which are equal as keys but promote differently.
        typed = [repr(value) if type(value) is list else (type(value), value) for value in given]
        key: tuple[Any, ...] = (operation.group, len(node.results), ambient, *typed)
        derived = self._known.get(key)
        if derived is None:
            derived = self._known[key] = self._derive(operation, node, given, ambient)
        return derived

    def _derive(self, operation: Operation, node: Node, given: list[Any], ambient: Ambient) -> _Derived:
        assert operation.function
        name, named = operation.callee.name, dict(zip(operation.names, given, strict=True))
        try:
            result = self._faker.call(operation.function, *operation.split(given), ambient, len(node.results))
        except TooManyPiecesError as error:
            return _Derived(refusal=miscount(error.pieces, len(node.results)))
        except CannotCallError:
            return _Derived(undecidable=True)
        except BadArgumentsError as error:
            # Past 64 bits it is our sizes that are at fault.
            if fakes.depends_on_storage(operation.callee) or torch_says(OVERFLOW, error, given):
                return _Derived(undecidable=True)
            return _Derived(refusal=str(error))
        return _Derived(
            result, cost_of(operation.callee, given, result), unmet_precondition(name, named, result, ambient)
        )


class FakeKernels:
    def __init__(self, context: Context, deriver: Deriver, point: Point, ambient: Ambient, ignored: set[Node]) -> None:
        """The nodes in `ignored` are taken to give what they record."""
        self.operations = 0
        self.largest_bytes = 0
        # For each tensor with another rank than it records, the node at which that began.
        self.lost_ranks: dict[tuple[int, str], Node] = {}
        self._context = context
        self._graphs = context.program.graphs
        self._deriver = deriver
        self._point = point
        self._ambient = ambient
        self._ignored = ignored
        self._recorded: dict[ValueInfo | None, Any] = {}
        # How often a graph runs for each time that we walk it.
        self._repeats = 1

    def recorded(self, info: ValueInfo | None) -> Any:
        """What an info says at this point."""
        if info not in self._recorded:
            self._recorded[info] = concrete_at(info, self._point)
        return self._recorded[info]

    def function_for(self, callee: Callee) -> Function | None:
        return fakes.function_for(callee, old_writer=has_old_writer(self._context))

    def device(self, name: str) -> Any:
        return operators.device(name)

    def call(self, operation: Operation, node: Node, given: list[Any]) -> Any:
        if node in self._ignored:
            raise CannotCallError
        derived = self._deriver.derive(operation, node, given, self._ambient)
        if derived.undecidable:
            raise CannotCallError
        if derived.refusal:
            raise BadArgumentsError(derived.refusal)
        self._count(derived.cost)
        if self.lost_ranks or "squeeze" in node.target:
            self._note_ranks(node, derived.result)
        return derived.result

    def _count(self, cost: Cost) -> None:
        self.operations += cost.operations * self._repeats
        self.largest_bytes = max(self.largest_bytes, cost.largest_bytes)

    def _note_ranks(self, node: Node, result: Any) -> None:
        origin = self.origin_of(node.graph, node.reads)
        infos = self._graphs[node.graph].values
        for name, value in zip(node.results, result if isinstance(result, list) else [result], strict=False):
            recorded = self.recorded(infos.get(name))
            if isinstance(value, Concrete) and isinstance(recorded, Concrete):
                if len(value.sizes) != len(recorded.sizes) or (origin and value.sizes != recorded.sizes):
                    self.lost_ranks[node.graph, name] = origin or node
            elif origin and value != recorded:
                self.lost_ranks[node.graph, name] = origin

    def origin_of(self, graph: int, names: Sequence[str]) -> Node | None:
        """The node whose dropping of a dimension has left one of these values other than it records."""
        return next((self.lost_ranks[graph, name] for name in names if (graph, name) in self.lost_ranks), None)

    def without_call(self, operation: Operation, node: Node, given: list[Any], walk: Walk, why: Unknown) -> list[Any]:
        """The records stand in for the call, unless its inputs are not as recorded either."""
        infos = [self._graphs[node.graph].values.get(name) for name in node.results]
        self._count(self._cost_by_records(operation, node, infos))
        if self.origin_of(node.graph, node.reads):
            return [why] * len(infos)
        return [self.recorded(info) for info in infos]

    def _cost_by_records(self, operation: Operation, node: Node, results: list[ValueInfo | None]) -> Cost:
        """A size that comes from data is taken to be as large as the largest input, or as its range allows."""
        graph = self._graphs[node.graph]
        read = [graph.value_of(argument) for argument in leaves(node.arguments)]
        sizes = [size for info in (*read, *results) if info for size in info.symbolic]
        symbols = {symbol for size in sizes for symbol in size.formula.symbols if is_data_dependent(symbol)}
        point = {**self._point, **{symbol: self._most(symbol) for symbol in symbols}} if symbols else None
        given, made = ([concrete_at(i, point) if point else self.recorded(i) for i in side] for side in (read, results))
        return cost_of(operation.callee, given, made)

    def _most(self, symbol: str) -> int:
        inputs = (self.recorded(port.value) for port in self._context.interface.inputs)
        largest = max((math.prod(value.sizes) for value in inputs if isinstance(value, Concrete)), default=1)
        bounds = self._context.program.ranges.get(symbol)
        return min(largest, bounds.max) if bounds and bounds.max is not None else largest

    def truth(self, predicate: Any) -> bool | None:
        return bool(predicate) if isinstance(predicate, int) else None

    def rows(self, tensors: list[Any]) -> Iterator[list[Any]]:
        if not tensors or not all(isinstance(tensor, Concrete) and tensor.sizes for tensor in tensors):
            raise CannotCallError
        before = self._repeats
        self._repeats *= tensors[0].sizes[0]
        try:
            yield [Concrete(t.dtype, t.sizes[1:], t.device, t.strides and t.strides[1:]) for t in tensors]
        finally:
            self._repeats = before

    def stack(self, rows: list[Any], like: Any) -> Any:
        (row,) = rows
        return Concrete(row.dtype, (like.sizes[0], *row.sizes), row.device) if isinstance(row, Concrete) else row

    @contextmanager
    def autocast(self, device: str, dtype: str | None, enabled: bool) -> Iterator[None]:
        before = self._ambient
        self._ambient = before.with_autocast(device, dtype, enabled)
        try:
            yield
        finally:
            self._ambient = before


def concrete_at(info: ValueInfo | None, point: Point) -> Any:
    """A `Concrete` or a number, or an `Unknown` if the point does not decide it."""
    unknown = Unknown("data-dependent")
    if isinstance(info, Scalar):
        value = value_at(info.value, point)
        return unknown if value is None else value
    if not isinstance(info, Tensor) or info.layout != "strided":
        return unknown
    sizes, strides = ([value_at(size, point) for size in side] for side in (info.sizes, info.strides))
    if not all(isinstance(size, int) and size >= 0 for size in sizes):
        return unknown
    has_strides = len(strides) == len(sizes) and all(isinstance(stride, int) and stride >= 0 for stride in strides)
    return Concrete(info.dtype, _integers(sizes), info.device, _integers(strides) if has_strides else None)


def _integers(numbers: list[Any]) -> tuple[int, ...]:
    return tuple(map(int, numbers))
