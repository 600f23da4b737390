"""The program against its baseline: what would break a caller of the old one.

- Every call that the old program accepts, the new one accepts, and it mutates no more of the caller's inputs.
- The result has the same structure, dtypes, ranks and static sizes.

The names of symbols and nodes, and the weights, are no part of the interface.
"""

from collections import Counter

from pt2check.analysis.changes import SizeComparison, constant_change, type_change
from pt2check.analysis.context import Context, FileContext
from pt2check.analysis.interface import Port
from pt2check.analysis.matching import match_inputs, match_outputs
from pt2check.analysis.mutations import mutated_inputs
from pt2check.analysis.needs import needs_of
from pt2check.analysis.overview import op_counts, parameter_count, weight_bytes
from pt2check.catalog.releases import parse_release
from pt2check.program.findings import Finding, Gap, listing, quote
from pt2check.program.model import Fact, Program
from pt2check.readers.files import Package
from pt2check.rules.rule import Findings, file_rule, rule

_NEEDS = Fact.GRAPH | Fact.SIGNATURE | Fact.MODULE_CALLS
_KEEP = "keep the old interface, or release this as a new major version and update its callers"
_KEEP_DYNAMIC = "export with the same `dynamic_shapes` as before; a named `Dim` makes torch say what limits the size"


@file_rule("compat/removed-program")
def removed_program(package: Package, context: FileContext) -> Findings:
    """The baseline has a program that this archive lacks.

    Why it matters:
        Callers load a program by its name.

    How to fix:
        Package it again under the same name.

    Example:
        package_pt2("old.pt2", exported_programs={"encoder": encoder, "decoder": decoder})
        package_pt2("new.pt2", exported_programs={"encoder": encoder})
    """
    if context.baseline is None or not package.programs:
        return
    names = {program.name for program in package.programs}
    for old in context.baseline.programs:
        if old.name not in names:
            yield Finding(message=f"the program {quote(old.name)} was removed or renamed", help=_KEEP)


@rule("compat/inputs", needs=_NEEDS)
def inputs(program: Program, context: Context) -> Findings:
    """An input was removed, added, moved or renamed, or has another structure, dtype, rank, static size or constant.

    Why it matters:
        Calls that worked with the baseline fail. A renamed positional argument is no change, since torch takes it only
        by position.

    How to fix:
        Export with sample inputs of the old structure, or treat this as a new major version.

    Example:
        old = export(model, (ids,))
        new = export(model, (ids, mask))
    """
    if context.baseline:
        matching = match_inputs(context.baseline.interface, context.interface)
        yield from (Finding(message=change, help=_KEEP) for change in matching.changes)
        for old, new in matching.pairs:
            if change := type_change(old, new) or constant_change(old, new):
                yield _about(program, new, f"the input {quote(new.label)} {change}", _KEEP)


@rule("compat/outputs", needs=_NEEDS)
def outputs(program: Program, context: Context) -> Findings:
    """The result has another structure, or an output has another dtype, rank or size.

    Why it matters:
        Callers unpack the result by position or by key, and allocate for its shapes. Runtimes other than Python
        number the outputs, so even a new key in a dict moves them.

    How to fix:
        Return the old structure, or treat this as a new major version.

    Example:
        def forward(self, x):
            return self.head(x), x  # the baseline returns self.head(x) alone
    """
    if context.baseline is None:
        return
    before, after = context.baseline.interface, context.interface
    matching = match_outputs(before, after)
    yield from (Finding(message=change, help=_KEEP) for change in matching.changes)
    sizes = SizeComparison(before, after)
    for old, new in matching.pairs:
        if change := type_change(old, new) or sizes.output_change(old, new):
            yield _about(program, new, f"the output {quote(new.label)} {change}", _KEEP)


@rule("compat/dynamic-sizes", needs=_NEEDS)
def dynamic_sizes(program: Program, context: Context) -> Findings:
    """A size that the baseline accepts is now refused: by a static size, a narrower range, an equality or a guard.

    Why it matters:
        The model passes a test at its sample's size, and fails in production at another.

    How to fix:
        Export with the old `dynamic_shapes`. With a named `Dim`, torch says which line of the model limits the size.

    Example:
        old = export(model, (x,), dynamic_shapes=[{0: Dim("batch", max=64)}])
        new = export(model, (x,), dynamic_shapes=[{0: Dim("batch", max=32)}])
    """
    if context.baseline is None:
        return
    sizes = SizeComparison(context.baseline.interface, context.interface)
    if changes := sizes.narrowings() or sizes.counterexamples():
        yield from (_about(program, port, text, _KEEP_DYNAMIC) for port, text in changes)
    elif context.baseline.interface.hints and context.interface.conditions:
        why = "they were compared at small sizes, at the ends of the ranges and around the guards' constants"
        yield Gap("compat-sampled", "guards at every size that the baseline accepts", why)


@rule("compat/mutated-input", needs=_NEEDS)
def mutated_input(program: Program, context: Context) -> Findings:
    """The program now writes to an input that the baseline left alone.

    Why it matters:
        A caller that uses the tensor again gets changed data, with no error.

    How to fix:
        Use the out-of-place operator, or `clone()` the input first.

    Example:
        def forward(self, x):
            x -= self.mean  # the baseline has x = x - self.mean
            return self.net(x)
    """
    if context.baseline:
        before, after = mutated_inputs(context.baseline.usage), mutated_inputs(context.usage)
        for old, new in match_inputs(context.baseline.interface, context.interface).pairs:
            if new.name in after and old.name not in before:
                help = "use the out-of-place operator, or `clone()` the input first"
                message = f"the input {quote(new.label)} is now mutated"
                yield Finding(message=message, help=help, at=after[new.name], graph=program.graph, value=new.name)


@rule("compat/new-need", "warning", _NEEDS)
def new_need(program: Program, context: Context) -> Findings:
    """The program needs something of its host that the baseline did not: a newer torch, an operator, a device.

    Why it matters:
        Hosts that run the old version may fail to load this one.

    How to fix:
        Update the hosts first, or export as before.

    Example:
        old = export(model, (x,))
        new = export(model.cuda(), (x.cuda(),))
    """
    if context.baseline is None:
        return
    had = {(need.kind, need.name) for need in needs_of(context.baseline.usage)}
    oldest = next((name for kind, name in had if kind == "torch"), None)
    for need in needs_of(context.usage):
        if need.kind == "torch":
            if oldest and (parse_release(need.name) or ()) > (parse_release(oldest) or ()):
                message = f"the program needs torch {need.name}, where the baseline loads with {oldest}"
                yield Finding(message=message, help=f"upgrade the hosts first, or export with torch {oldest}")
        elif (need.kind, need.name) not in had and need.kind != "dtype" and need.name != "cpu":
            yield Finding(message=f"the program now needs the {need.kind} {quote(need.name)}", help=need.help)


@rule("compat/changed-cost", "note", _NEEDS)
def changed_cost(program: Program, context: Context) -> Findings:
    """The operator counts, the number of parameters or the size of the weights differ from the baseline's.

    Why it matters:
        No caller breaks, but latency and memory may change.

    How to fix:
        Nothing, if the change is meant.

    Example:
        old = export(nn.Sequential(*layers[:6]), (x,))
        new = export(nn.Sequential(*layers[:12]), (x,))
    """
    if context.baseline is None:
        return
    help = "check that this change is meant"
    before, after = context.baseline.usage, context.usage
    delta = Counter(op_counts(after))
    delta.subtract(op_counts(before))
    if changed := [f"{name} {count:+}" for name, count in sorted(delta.items(), key=lambda i: -abs(i[1])) if count]:
        yield Finding(message=f"the operator counts changed: {listing(changed, 10)}", help=help)
    for what, measure in (("number of parameters", parameter_count), ("size of the weights, in bytes,", weight_bytes)):
        old, new = measure(before), measure(after)
        if old != new and (measure is parameter_count or Fact.STORED in before.program.facts & program.facts):
            yield Finding(message=f"the {what} went from {old:,} to {new:,}", help=help)


def _about(program: Program, port: Port | None, message: str, help: str) -> Finding:
    return Finding(message=message, help=help, graph=program.graph, value=port.name if port else None)
