"""Guards.

- Each names only inputs that the program has, and holds for the samples.
- Together they admit the ends of a range that the author set, and more than a few sizes of any range.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from msgspec.structs import replace

from pt2check.analysis.context import Context
from pt2check.analysis.fixes.guards import guards_fix
from pt2check.analysis.interface import UNENFORCED_MIN, Condition, Interface, Port
from pt2check.analysis.sizes import name_of, range_of
from pt2check.catalog.releases import Release, format_release, releases
from pt2check.catalog.reserved import has_ability
from pt2check.common.grouping import grouped
from pt2check.common.size_names import as_a_caller_writes, spelled_range
from pt2check.program.findings import Finding, Gap, listing, quote
from pt2check.program.guards import FAILS, UNDECIDED
from pt2check.program.model import Bounds, Fact, Program
from pt2check.program.pasting import Fate, fate_of_guard, fate_of_key
from pt2check.program.samples import BUILT_IN_CONTAINERS
from pt2check.program.symbolic import ARITHMETIC, Apply, Expr, Point, evaluate, subexpressions
from pt2check.program.treespec import Tree
from pt2check.program.values import Symbolic, Tensor, value_at
from pt2check.rules.advice import FROM_A_PASS
from pt2check.rules.rule import Findings, rule

_NEEDS = Fact.GRAPH | Fact.SIGNATURE | Fact.MODULE_CALLS
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_SUBSCRIPT = re.compile(rf"""\[(?:{_STRING}|[^\]'"])*\]""")
_STRING_OR_NAME = re.compile(rf"{_STRING}|(?<![\w.])(?:(?P<path>L\b(?:{_SUBSCRIPT.pattern})*)|(?P<infinity>inf\b))")
_INEQUALITIES = ("LessThan", "StrictLessThan", "GreaterThan", "StrictGreaterThan")
# Guards refuse nearly all of a range if, of this many sizes around the sample's, they admit fewer than one in ten.
_TRIED = 40
_FEW = 0.1
_SHOWN = 4
_SEARCHED = 1024


@rule("shapes/failing-guard", kind="structure", needs=_NEEDS, fixable="safe")
def failing_guard(program: Program, context: Context) -> Findings:
    """A guard names no input of the program, or does not hold for the sample inputs.

    Why it matters:
        torch loads the file, and then refuses the very call that was exported.

    How to fix:
        Export again after you change a program's inputs, rather than editing them. If torch wrote the guard, give the
        input a plain parameter of `forward` of its own.

    Example:
        document["guards_code"].append("L['renamed'].size()[0] >= 2")  # in models/model.json
    """
    calling, interface = context.calling, context.interface
    if not (program.guards and calling.has_guards and calling.samples) or calling.misfits:
        return
    paths = _paths_that_torch_replaces(interface, calling.release)
    strangers: dict[str, str] = {}
    undecided = []
    for text, expr in interface.guards:
        if isinstance(expr, Exception):
            continue
        if stranger := _unknown_name(text, paths, calling.release):
            strangers.setdefault(stranger, text)
            continue
        if _cannot_be_pasted(text, expr, interface):
            problem = "is a syntax error where torch pastes it"
        elif (holds := _holds(expr, calling.point)) is None:
            undecided.append(text)
            continue
        elif holds:
            continue
        else:
            problem = "does not hold for the sample inputs"
        yield _about_guard(program, text, problem, FROM_A_PASS)
    newest = _paths_that_torch_replaces(interface, releases()[-1]) if strangers else set()
    assertable = guards_fix(interface) if strangers else None
    for stranger, text in strangers.items():
        fix = None
        problem = f"names {quote(stranger)}, which is no input of the program"
        help = "export again, with that input as a plain parameter of `forward`; do not edit the inputs afterwards"
        if _unknown_name(text, newest, releases()[-1]) is None:
            fix = assertable
            problem = f"names {quote(stranger)}, which torch {format_release(calling.release)} cannot look up"
            help = (
                f"call the program with a later torch, such as {format_release(releases()[-1])}, or export again "
                "with `strict=False` and each input as a plain parameter of `forward`"
            )
        yield replace(_about_guard(program, text, problem, help), fix=fix)
    if undecided:
        yield Gap("guard-not-evaluated", f"the guards {listing(undecided, 2)}", "they read more than an input's sizes")


def _about_guard(program: Program, guard: str, problem: str, help: str) -> Finding:
    return Finding(message=f"the guard {quote(guard)} {problem}", help=help, field="guards_code", member=program.member)


def _paths_that_torch_replaces(interface: Interface, release: Release) -> set[str]:
    """torch finds an input in a guard by its exact text. What a class calls its parts only the class knows."""
    paths: set[str] = set()
    if has_ability("guard on flat_args", release):
        paths.update(f"L['flat_args'][{i}]" for i in range(len(interface.inputs)))
    for parameter in interface.parameters or ():
        starts = [f"L[{parameter.name!r}]"]
        base, _, index = parameter.name.rpartition("_")
        if index.isdecimal() and has_ability("guard on *args", release):
            starts.append(f"L[{base!r}][{index}]")
        ends = [path for path, tree in parameter.tree.walk() if not _has_known_parts(tree)]
        paths.update(start + end for start in starts for end in ends)
    return paths


def _has_known_parts(tree: Tree) -> bool:
    """A key that did not survive saving is reported once, as a key."""
    return tree.type in BUILT_IN_CONTAINERS and not any(isinstance(key, list | dict) for key in tree.keys or ())


def _unknown_name(guard: str, paths: set[str], release: Release) -> str | None:
    for match in _STRING_OR_NAME.finditer(guard):
        if match["infinity"] and not has_ability("guard with inf", release):
            return match["infinity"]
        path = match["path"]
        if path and path not in paths and not any(path[: step.end()] in paths for step in _SUBSCRIPT.finditer(path)):
            return path
    return None


def _cannot_be_pasted(text: str, expr: Expr, interface: Interface) -> bool:
    if isinstance(expr, Apply) and expr.head == UNDECIDED and not text.lstrip().startswith(("(", "[")):
        # Items with commas between them become further arguments of torch's assertion.
        return True
    if fate_of_guard(text) is Fate.SURVIVES:
        return False
    # A key that breaks each guard on it is reported once, as a key.
    trees = (tree for parameter in interface.parameters or () for tree in parameter.tree.subtrees())
    return all(fate_of_key(key) is Fate.SURVIVES for tree in trees for key in tree.keys or ())


def _holds(expr: Expr, point: Point) -> bool | None:
    """None if we cannot tell. A guard that has no value though we know all of its parts raises in torch."""
    if (value := evaluate(expr, point)) is not None:
        return bool(value)
    for part in subexpressions(expr):
        unknown_symbol = isinstance(part, str) and part != FAILS and part not in point
        if unknown_symbol or (isinstance(part, Apply) and part.head not in ARITHMETIC):
            return None
    return False


@rule("shapes/narrow-guard", "warning", kind="result", needs=_NEEDS)
def narrow_guard(program: Program, context: Context) -> Findings:
    """Guards refuse an end of a range that the author set, or nearly every size in a range.

    Why it matters:
        Callers and converters go by the range, and the program then fails for a size that it claims to take.

    How to fix:
        Export with a range that holds only the sizes that work, such as `Dim("n", min=2)` or `16 * Dim("tiles")`. Or
        change the code that tests or reshapes the size.

    Example:
        rows = Dim("rows", min=1, max=16)
        program = export(model, (packed, scale), dynamic_shapes=({0: 3 * rows}, {0: rows}))  # packed.view(-1, 3)
    """
    interface = context.interface
    if not (program.guards and context.calling.has_guards) or interface.broken_by_hints:
        return
    uses = _first_uses(interface)
    for symbol, guards in _guards_on_one_symbol(interface).items():
        bounds, hint = program.ranges.get(symbol), interface.hints.get(symbol)
        if bounds is None or not isinstance(hint, int) or symbol not in uses:
            continue
        sizes = _Sizes(symbol, guards, bounds, hint)
        ends = [end for end in sizes.ends_set_by_the_author() if sizes.refusal(end)]
        refused = ends[0] if ends else sizes.one_of_nearly_all_refused()
        if refused is None:
            continue
        port, dimension, size = uses[symbol]
        what = f"{' and '.join(_shown(size, symbol, ends))} for" if ends else "nearly every size of"
        place = f"dimension {dimension} of {quote(port.label)}" if isinstance(port.value, Tensor) else quote(port.label)
        guard = sizes.refusal(refused) or ""
        yield Finding(
            message=f"guards such as {quote(as_a_caller_writes(guard))} refuse {what} "
            f"{quote(name_of(port, dimension))}, whose range is {spelled_range(*range_of(interface, port, size))}",
            fingerprinted_as=f"guards such as {quote(guard)} refuse {what} {place}, "
            f"whose range is {interface.bounds_of(size)}",
            help=f"{_advice(sizes, size, symbol)}; export with a range or a multiple of a `Dim` that says so, or "
            "change the code that depends on the size",
            graph=program.graph,
            value=port.name,
        )


def _first_uses(interface: Interface) -> dict[str, tuple[Port, int, Symbolic]]:
    """Where the caller chooses each symbol, by itself if possible."""
    uses = [use for use in interface.dynamic_sizes() if len(use[2].formula.symbols) == 1]
    uses.sort(key=lambda use: not isinstance(use[2].formula.expr, str))
    return {symbol: use for use in reversed(uses) for symbol in use[2].formula.symbols}


def _guards_on_one_symbol(interface: Interface) -> dict[str, list[Condition]]:
    """A guard that relates two sizes refuses no size of either by itself."""
    distinct = {expr: text for text, expr in reversed(interface.guards) if not isinstance(expr, Exception)}
    found = []
    for expr, text in reversed(distinct.items()):
        symbols = {part for part in subexpressions(expr) if isinstance(part, str)}
        if len(symbols) == 1:
            found.append((symbols.pop(), Condition(text, expr)))
    return grouped(found)


class _Sizes:
    """The values of one symbol that its guards admit."""

    def __init__(self, symbol: str, guards: list[Condition], bounds: Bounds, hint: int) -> None:
        self._symbol = symbol
        self._guards = guards
        self._bounds = bounds
        self.hint = hint
        self.low = 1 if bounds.min == 1 else max(bounds.min or 0, UNENFORCED_MIN)
        self.high = bounds.max

    def refusal(self, value: int) -> str | None:
        point = {self._symbol: value}
        return next((guard.text for guard in self._guards if guard.is_broken_at(point)), None)

    def ends_set_by_the_author(self) -> Iterator[int]:
        """`Dim.AUTO` starts a range at 2, and torch narrows it to any inequality that it meets while tracing."""
        if self._bounds.min not in (None, UNENFORCED_MIN) and (self.low == 1 or not self._is_traced(self.low, -1)):
            yield self.low
        if self.high is not None and not self._is_traced(self.high, 1):
            yield self.high

    def _is_traced(self, end: int, outwards: int) -> bool:
        inside, outside = {self._symbol: end}, {self._symbol: end + outwards}
        for guard in self._guards:
            match guard.expr:
                case Apply(head) if head in _INEQUALITIES:
                    if guard.is_broken_at(outside) and not guard.is_broken_at(inside):
                        return True
                case Apply("Unequality", (size, 1)):
                    # A size inside the model, as after pooling. torch cuts off where that would be 0, or else 1.
                    if (evaluate(size, outside), evaluate(size, inside)) in ((0, 1), (1, 2)):
                        return True
        return False

    def one_of_nearly_all_refused(self) -> int | None:
        last = self.hint + _TRIED if self.high is None else min(self.high, self.hint + _TRIED)
        tried = range(max(self.low, last - _TRIED), last + 1)
        enough = max(_FEW * len(tried), 1)
        admitted, refused = 0, None
        for value in reversed(tried):
            if self.refusal(value):
                refused = value
            elif (admitted := admitted + 1) >= enough:
                return None
        return refused

    def admitted(self) -> list[int]:
        """The first few, or those up to the sample's if it is far from the low end."""
        first = max(self.low, self.hint - _SEARCHED)
        last = self.hint + _SEARCHED if self.high is None else min(self.high, self.hint + _SEARCHED)
        return list(islice((value for value in range(first, last + 1) if not self.refusal(value)), _SHOWN + 1))

    def largest(self) -> int | None:
        below = range(self.high, self.hint - 1, -1)[:_SEARCHED] if self.high is not None else ()
        return next((value for value in below if not self.refusal(value)), None)


def _advice(sizes: _Sizes, size: Symbolic, symbol: str) -> str:
    admitted = sizes.admitted() or [sizes.hint]
    text = f"sizes that work: {', '.join(_shown(size, symbol, admitted[:_SHOWN]))}"
    if len(admitted) > _SHOWN:
        evenly_spaced = len({b - a for a, b in pairwise(admitted)}) == 1
        text += " and so on" if evenly_spaced else " and others"
        if (largest := sizes.largest()) is not None:
            text += f", up to {_shown(size, symbol, [largest])[0]}"
    return text


def _shown(size: Symbolic, symbol: str, values: list[int]) -> list[str]:
    return [str(value_at(size, {symbol: value})) for value in values]
