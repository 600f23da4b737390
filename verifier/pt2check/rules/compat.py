"""The program against its baseline: what would break a caller of the old one.

- Every call that the old program accepts, the new one accepts, and it mutates no more of the caller's inputs.
- The result has the same structure, dtypes, ranks and static sizes.
- Every index that the old program's tables hold, the new one's hold.

The names of symbols and nodes, and the weights' values, are no part of the interface.
"""

from collections import Counter

from pt2check.analysis.changes import SizeComparison, constant_change, type_change
from pt2check.analysis.compiled.changes import interface_changes, new_needs
from pt2check.analysis.context import Context, FileContext
from pt2check.analysis.interface import Port
from pt2check.analysis.matching import match_inputs, match_outputs
from pt2check.analysis.mutations import mutated_inputs
from pt2check.analysis.needs import needs_of
from pt2check.analysis.overview import op_counts, parameter_count
from pt2check.analysis.tables import tightest_lookup
from pt2check.analysis.usage import Usage
from pt2check.analysis.weights import Checksums
from pt2check.catalog.releases import parse_release
from pt2check.program.findings import Finding, Gap, counted, listing, quote
from pt2check.program.model import Fact, Program
from pt2check.program.values import Tensor
from pt2check.readers.files import Package
from pt2check.rules.rule import Findings, file_rule, reported_rule, rule

_NEEDS = Fact.GRAPH | Fact.SIGNATURE | Fact.MODULE_CALLS
_KEEP = "keep the old interface, or release this as a new major version and update its callers"
_KEEP_DYNAMIC = "export with the same `dynamic_shapes` as before; a named `Dim` makes torch say what limits the size"

REMOVED_FILE = reported_rule(
    "compat/removed-file",
    """The folder of baselines has a file that the checked folder lacks.

    Why it matters:
        Callers load a model by its path. An export step that failed leaves no file, and so nothing else to fail on.

    How to fix:
        Export it again under the same path. If the model is retired, delete it from the baselines too.

    Example:
        Path("models/ranker.pt2").unlink()  # then: pt2check verify models --baseline released
    """,
    found_by=["report/amending.py"],
)
NEW_FILE = reported_rule(
    "compat/new-file",
    """The folder of baselines has no file at this one's relative path, so it was compared with nothing.

    Why it matters:
        A new model has no callers to break, but one that was moved or renamed does.

    How to fix:
        Nothing, if the model is new.

    Example:
        torch.export.save(program, "models/ranker_v2.pt2")  # then: pt2check verify models --baseline released
    """,
    "note",
    found_by=["report/amending.py"],
)


def removed_file() -> Finding:
    help = "export it again under this path or, if the model is retired, delete it from the baselines too"
    return Finding(message="the baselines have this file, and it is missing here", help=help)


def new_file() -> Finding:
    help = "nothing, if the model is new; if it was moved, move its baseline too"
    return Finding(message="the file is new: the baselines have none at its path", help=help)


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


@rule("compat/input-order", "note", _NEEDS)
def input_order(program: Program, context: Context) -> Findings:
    """A dict among the inputs has the same keys in another order.

    Why it matters:
        `module()` takes a plain dict's keys in any order. A runtime that numbers the flat inputs does not.

    How to fix:
        Nothing, for callers in Python. For others, give the sample's dict its old order.

    Example:
        old = export(model, ({"ids": ids, "mask": mask},))
        new = export(model, ({"mask": mask, "ids": ids},))
    """
    if context.baseline:
        help = "nothing, for callers of `module()`; for a runtime that numbers the inputs, keep the sample's old order"
        for change in match_inputs(context.baseline.interface, context.interface).reordered or ():
            yield Finding(message=change, help=help)


@rule("compat/shrunk-table", "warning", _NEEDS)
def shrunk_table(program: Program, context: Context) -> Findings:
    """A table that an input indexes, such as an embedding, has fewer rows than in the baseline.

    Why it matters:
        The input keeps its shape and dtype, so nothing else shows it, but a call with one of the lost indices fails.

    How to fix:
        Keep the table's size, or release this as a new major version together with its new tokenizer.

    Example:
        old = export(nn.Embedding(5000, 64), (ids,))
        new = export(nn.Embedding(1000, 64), (ids,))
    """
    if context.baseline is None:
        return
    for old, new in match_inputs(context.baseline.interface, context.interface).pairs:
        if not isinstance(new.value, Tensor) or not new.value.dtype.startswith("int"):
            continue
        before, after = tightest_lookup(context.baseline.usage, old.name), tightest_lookup(context.usage, new.name)
        if before and after and after.limit < before.limit:
            yield Finding(
                message=f"the table that {quote(new.label)} indexes shrank: it took values below {before.limit:,}, "
                f"and now fails from {after.limit:,}",
                help="keep the table's size, or release this as a new major version and update its callers",
                at=after.node,
            )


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
    for what, measure in (
        ("number of parameters", parameter_count),
        ("size of the weights, in bytes,", _payload_bytes),
    ):
        old, new = measure(before), measure(after)
        if old != new and (measure is parameter_count or Fact.STORED in before.program.facts & program.facts):
            yield Finding(message=f"the {what} went from {old:,} to {new:,}", help=help)


def _payload_bytes(usage: Usage) -> int:
    return sum(payload.size for payload in {stored.payload for stored in usage.stored if stored.payload})


@file_rule("compat/changed-weights", "note")
def changed_weights(package: Package, context: FileContext) -> Findings:
    """Weights hold other values than the baseline's, as the zip's checksums tell.

    Why it matters:
        The results change. That is meant after training, but not after a change to the export alone: the model may
        have been exported before its checkpoint was loaded.

    How to fix:
        Nothing, if the change is meant. `pt2check diff` lists the weights, and `--run` compares the results.

    Example:
        new = export(Net(), (x,))  # with no load_state_dict before it
    """
    if context.baseline is None:
        return
    old_checksums, new_checksums = Checksums(context.baseline, context.limits), Checksums(package, context.limits)
    for own in context.programs:
        if own.baseline:
            before, after = old_checksums.of(own.baseline.program), new_checksums.of(own.program)
            shared = [name for name in after if name in before]
            if changed := [name for name in shared if before[name] != after[name]]:
                share = f"{len(changed):,} of {counted(len(shared), 'weight')}"
                message = f"the content of {share} changed: {listing(changed, 3)}"
                yield Finding(message=message, help="check that this change is meant; `pt2check diff` lists them all")


@file_rule("compat/compiled-interface")
def compiled_interface(package: Package, context: FileContext) -> Findings:
    """A compiled model was removed, or has other inputs, a narrower range or another structure of its result.

    Why it matters:
        Compiled code does not check its inputs by default, so a call that worked may now crash or return garbage.

    How to fix:
        Export with the old sample inputs and `dynamic_shapes`, or treat this as a new major version.

    Example:
        aoti_compile_and_package(export(model, (x,)), package_path="old.pt2")
        aoti_compile_and_package(export(model.half(), (x.half(),)), package_path="new.pt2")
    """
    return interface_changes(package, context)


@file_rule("compat/compiled-need", "warning")
def compiled_need(package: Package, context: FileContext) -> Findings:
    """A compiled model needs more of its host than the baseline: a wider instruction set, a newer glibc, an operator.

    Why it matters:
        A package takes its needs from the host that compiles it, so a new build machine can break the old servers.

    How to fix:
        Compile where the baseline was compiled, or put the servers' `pt2check host` block in the policy.

    Example:
        aoti_compile_and_package(program, package_path="new.pt2")  # with AVX-512, where the baseline had AVX2
    """
    return new_needs(package, context)


def _about(program: Program, port: Port | None, message: str, help: str) -> Finding:
    return Finding(message=message, help=help, graph=program.graph, value=port.name if port else None)
