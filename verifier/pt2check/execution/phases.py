"""The order of the work: shapes, the ends of the ranges, the weights' bytes, and then the trial run."""

from collections.abc import Iterator

from pt2check.analysis.context import FileContext, Progress
from pt2check.execution import Eager, Result
from pt2check.execution.ends import EndsCheck
from pt2check.execution.gate import Gate
from pt2check.execution.shapes import Derivation, derive_shapes
from pt2check.execution.trial.files import FileTrial
from pt2check.execution.walk import Schedule
from pt2check.execution.weights import scan_weights
from pt2check.program.findings import Gap
from pt2check.program.model import Fact
from pt2check.readers.files import Package
from pt2check.rules.weights import CHECKSUM
from pt2check_schemas.report import ProgramSummary


def execute(
    package: Package, file: FileContext, summaries: list[ProgramSummary], progress: Progress | None, eager: Eager
) -> Iterator[Result]:
    checked = []
    for context, summary in zip(file.programs, summaries, strict=True):
        derivation = Derivation()
        if Fact.GRAPH in context.program.facts:
            derivation = derive_shapes(context)
            summary.derived_nodes = derivation.derived
            yield from ((rule, context, result) for rule, result in derivation.results)
        gate, ends = Gate(context), EndsCheck(Schedule(context), derivation.ambient)
        if Fact.GRAPH in context.program.facts and not derivation.errors and ends.has_variants and gate.is_walkable():
            yield from ((rule, context, result) for rule, result in ends.check(derivation.failing_at_some_sizes))
        checked.append((gate, ends, summary, derivation.errors))

    damaged = []
    if package.thin:
        why = "a deep check needs the whole file, and the upload was thin"
        yield "", None, Gap("weights-not-sent", "the weights' data", why, incomplete=True)
    else:
        for result in scan_weights(package, file.programs, progress):
            if result[0] == CHECKSUM.name:
                damaged = [CHECKSUM.name]
            yield result

    if file.plan.run:
        if package.compiled:
            yield "", None, Gap("run-compiled", "a run of the compiled code", "we never run code from a file")
        trial = FileTrial(package, file, eager, progress)
        for gate, ends, summary, errors in checked:
            yield from trial.run(gate, ends, summary, errors + damaged)
