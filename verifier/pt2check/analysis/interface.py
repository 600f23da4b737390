"""What a program takes and returns, and for which sizes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from pt2check.common.grouping import grouped
from pt2check.limits import LimitError, Limits
from pt2check.program.grammar import UnparsableError, UnsafeError
from pt2check.program.graph import Argument
from pt2check.program.guards import GuardGrammar, PathKey
from pt2check.program.model import Bounds, Program, Spec
from pt2check.program.symbolic import Expr, Number, Point, evaluate, is_data_dependent, subexpressions
from pt2check.program.treespec import DICT, TUPLE, Tree
from pt2check.program.values import Formula, Scalar, Symbolic, Tensor, ValueInfo

_ASSERT = "aten._assert_scalar.default"
# torch assumes while tracing that a size is at least 2, and does not hold a caller to a lower bound up to that.
UNENFORCED_MIN = 2


class Port(Struct, frozen=True):
    """One flat input or output."""

    name: str
    path: str | None
    argument: Argument
    value: ValueInfo | None

    @property
    def label(self) -> str:
        return self.path or self.name

    @property
    def sizes(self) -> tuple[Number | Symbolic, ...]:
        """What the caller chooses: a tensor's sizes, or a scalar's value."""
        if isinstance(self.value, Scalar):
            return (self.value.value,)
        return self.value.sizes if isinstance(self.value, Tensor) else ()


class Parameter(Struct, frozen=True):
    """One argument of `forward`."""

    name: str
    by_keyword: bool
    tree: Tree
    # The position of its first leaf among the flat inputs.
    first: int


class Condition(Struct, frozen=True):
    """An expression that must be true or, with bounds, lie within them."""

    text: str
    expr: Expr
    bounds: Bounds | None = None

    def is_broken_at(self, point: Point) -> bool:
        value = evaluate(self.expr, point)
        return value is not None and (value not in self.bounds if self.bounds else not value)


class Interface:
    def __init__(self, program: Program, limits: Limits) -> None:
        self.program = program
        self._limits = limits

    @cached_property
    def parameters(self) -> list[Parameter] | None:
        """None if the root's `in_spec` does not describe a call."""
        root = self.program.root
        if root is None or not isinstance(root.in_spec, Tree):
            return None
        if [tree.type for tree in (root.in_spec, *root.in_spec.children)] != [TUPLE, TUPLE, DICT]:
            return None
        args, kwargs = root.in_spec.children
        given = root.argument_names or []
        names = [given[i] if i < len(given) else f"arg_{i}" for i in range(len(args.children))]
        names += map(str, kwargs.keys or ())
        parameters, first = [], 0
        for i, (name, tree) in enumerate(zip(names, (*args.children, *kwargs.children), strict=False)):
            parameters.append(Parameter(name, i >= len(args.children), tree, first))
            first += tree.leaves
        return parameters

    @cached_property
    def inputs(self) -> list[Port]:
        paths = [path for parameter in self.parameters or () for path in _leaf_paths(parameter.tree, parameter.name)]
        return self._ports(self.program.user_inputs, paths)

    @cached_property
    def outputs(self) -> list[Port]:
        tree = self.program.root.out_spec if self.program.root else None
        return self._ports(self.program.user_outputs, _leaf_paths(tree, "result") if isinstance(tree, Tree) else [])

    def _ports(self, specs: list[Spec], paths: list[str]) -> list[Port]:
        graph = self.program.graph
        return [
            Port(
                spec.name, paths[i] if len(paths) == len(specs) else None, spec.argument, graph.value_of(spec.argument)
            )
            for i, spec in enumerate(specs)
        ]

    def ports_of(self, parameter: Parameter) -> list[Port]:
        return self.inputs[parameter.first : parameter.first + parameter.tree.leaves]

    def dynamic_sizes(self) -> Iterator[tuple[Port, int, Symbolic]]:
        for port in self.inputs:
            yield from ((port, i, size) for i, size in enumerate(port.sizes) if isinstance(size, Symbolic))

    @cached_property
    def hints(self) -> dict[str, Number]:
        """Each symbol's value for the sample inputs. One that occurs only as in `2*s0` is solved for."""
        hinted = [size for size in self.program.symbolic if size.hint is not None]
        sizes = [size for _, _, size in self.dynamic_sizes()] + hinted
        point = solve([(size.formula, size.hint) for size in sizes if size.hint is not None])
        return {symbol: value for symbol, value in point.items() if not is_data_dependent(symbol)}

    @cached_property
    def ranges(self) -> list[tuple[Formula, Bounds]]:
        """torch never parses the key of a range, so one that does not parse limits nothing."""
        longest = self._limits.expression_chars
        parsed = [(Formula.parse(key), bounds) for key, bounds in self.program.ranges.items() if len(key) <= longest]
        return [(formula, bounds) for formula, bounds in parsed if formula.expr is not None]

    def bounds_of(self, size: Symbolic) -> Bounds:
        """The range of a size: its own, or else what the ranges of its symbols give it."""
        if own := self.program.ranges.get(str(size)):
            return own
        known = {s: self.program.ranges[s] for s in size.formula.symbols if s in self.program.ranges}
        ends = [{s: end for s, b in known.items() if (end := getattr(b, side)) is not None} for side in ("min", "max")]
        low, high = (None if size.formula.expr is None else evaluate(size.formula.expr, end) for end in ends)
        return Bounds(None if low is None else int(low), None if high is None else int(high))

    @cached_property
    def guards(self) -> list[tuple[str, Expr | UnparsableError | UnsafeError]]:
        grammar = GuardGrammar(self._find_input)
        parsed: list[tuple[str, Expr | UnparsableError | UnsafeError]] = []
        for text in dict.fromkeys(self.program.guards):
            if len(text) > self._limits.expression_chars:
                raise LimitError(self._limits, "expression_chars", f"a guard of {len(text):,} characters")
            try:
                parsed.append((text, grammar.parse(text)))
            except (UnparsableError, UnsafeError) as error:
                parsed.append((text, error.with_traceback(None)))
        return parsed

    @cached_property
    def conditions(self) -> list[Condition]:
        """The guards, and the top graph's assertions about the sizes of inputs."""
        conditions = [Condition(text, expr) for text, expr in self.guards if not isinstance(expr, Exception)]
        graph = self.program.graph
        for node in (
            node for group in self.program.call_groups if group.target.endswith(_ASSERT) for node in group.nodes
        ):
            match graph.value_of(node.arguments[0]) if node.graph == 0 and node.arguments else None:
                case Scalar(value=Symbolic(formula=formula)) if formula.expr is not None:
                    if not any(map(is_data_dependent, formula.symbols)):
                        conditions.append(Condition(str(formula), formula.expr))
        return conditions

    def refusal(self, point: Point, changed: Iterable[str] | None = None) -> str | None:
        """The first range or condition that a point is known to break. `changed` limits them to some symbols'."""
        demands = self._demands
        if changed is not None:
            demands = [demands[i] for i in sorted({i for symbol in changed for i in self._demands_on.get(symbol, ())})]
        return next((demand.text for demand in demands if demand.is_broken_at(point)), None)

    @cached_property
    def broken_by_hints(self) -> list[Condition]:
        return [demand for demand in self._demands if demand.is_broken_at(self.hints)]

    @cached_property
    def _demands(self) -> list[Condition]:
        """The ranges, then the conditions. Guards on different inputs often say the same about their symbols."""
        ranges = [Condition(f"{f} in {b}", f.expr, enforced(b)) for f, b in self.ranges if f.expr is not None]
        return ranges + [first for first, *_ in grouped((c.expr, c) for c in self.conditions).values()]

    @cached_property
    def _demands_on(self) -> dict[str, list[int]]:
        inside = ((part, i) for i, demand in enumerate(self._demands) for part in subexpressions(demand.expr))
        return grouped((part, i) for part, i in inside if isinstance(part, str))

    @cached_property
    def _by_path(self) -> dict[tuple[PathKey, ...], ValueInfo | None]:
        found: dict[tuple[PathKey, ...], ValueInfo | None] = {
            ("flat_args", i): _guarded_value(p) for i, p in enumerate(self.inputs)
        }
        for parameter in self.parameters or ():
            for path, port in zip(self._leaf_keys(parameter.tree), self.ports_of(parameter), strict=False):
                # The items of `*args` and `**kwargs` are parameters of their own in the program.
                base, _, index = parameter.name.rpartition("_")
                starts = [
                    (parameter.name,),
                    ("kwargs", parameter.name),
                    (base, int(index) if index.isdecimal() else ""),
                ]
                found.update({(*start, *path): _guarded_value(port) for start in starts})
        return found

    def _leaf_keys(self, tree: Tree) -> Iterator[tuple[PathKey, ...]]:
        if tree.type is None:
            yield ()
        keys = tree.keys or self.program.namedtuple_fields.get(tree.class_name or "") or range(len(tree.children))
        for key, child in zip(keys, tree.children, strict=False):
            yield from ((key if isinstance(key, int) else str(key), *path) for path in self._leaf_keys(child))

    def _find_input(self, path: Sequence[PathKey]) -> ValueInfo | None:
        return self._by_path.get(tuple(path))


def _guarded_value(port: Port) -> ValueInfo | None:
    """A constant input has no info, but a guard can read it."""
    match port.argument.kind:
        case "int" | "float" | "bool" as kind:
            return Scalar(kind, port.argument.value)
    return port.value


def enforced(bounds: Bounds) -> Bounds:
    return Bounds(None, bounds.max) if bounds.min is not None and 0 <= bounds.min <= UNENFORCED_MIN else bounds


def solve(equations: Sequence[tuple[Formula, Number]]) -> dict[str, Number]:
    """Symbols from the values of sizes. The size of an input is a symbol, or linear in one."""
    point: dict[str, Number] = {}
    for formula, value in equations:
        if isinstance(formula.expr, str):
            point.setdefault(formula.expr, value)
    for formula, value in equations:
        unknown = {symbol for symbol in formula.symbols if symbol not in point}
        if len(unknown) == 1 and formula.expr is not None and isinstance(value, int):
            (symbol,) = unknown
            known = {name: point[name] for name in formula.symbols - unknown}
            at_0, at_1 = (evaluate(formula.expr, known | {symbol: x}) for x in (0, 1))
            if isinstance(at_0, int) and isinstance(at_1, int) and at_0 != at_1:
                guess = (value - at_0) // (at_1 - at_0)
                if evaluate(formula.expr, known | {symbol: guess}) == value:
                    point[symbol] = guess
    return point


def _leaf_paths(tree: Tree, name: str) -> list[str]:
    return [path for path, subtree in tree.walk(name) if subtree.type is None]
