"""A trial run of each program of a file, if the static check found the file safe for that."""

import warnings
from collections.abc import Iterator

from pt2check.analysis.context import Context, FileContext, Progress
from pt2check.errors import UsageError
from pt2check.execution import Eager, Result
from pt2check.execution.ends import EndsCheck
from pt2check.execution.gate import Gate, file_hazards
from pt2check.execution.shapes import derive_shapes
from pt2check.execution.trial.baseline import WHAT
from pt2check.execution.trial.instance import Runnable
from pt2check.execution.trial.program import Trial
from pt2check.execution.walk import Schedule
from pt2check.program.findings import Gap, listing
from pt2check.program.model import Fact
from pt2check.readers.files import Package
from pt2check_schemas.report import ProgramSummary

_EVERYTHING = Fact.GRAPH | Fact.SIGNATURE | Fact.MODULE_CALLS | Fact.STORED


class FileTrial:
    def __init__(self, package: Package, file: FileContext, eager: Eager, progress: Progress | None) -> None:
        self._package = package
        self._file = file
        self._eager = eager
        self._progress = progress
        self._hazards = file_hazards(package, file)
        names = [program.name for program in package.programs]
        if len(names) > 1 and "model" not in names and eager.is_given:
            raise UsageError(f"`reference=` and `inputs=` are for one program, and the file holds {listing(names)}")

    def run(self, gate: Gate, ends: EndsCheck, summary: ProgramSummary, deep_errors: list[str]) -> Iterator[Result]:
        context = ends.schedule.context
        if gap := _obstacle(self._package, context, [*self._hazards, *gate.hazards(), *deep_errors], "the trial run"):
            yield "", None, gap
            return
        is_main = len(self._package.programs) == 1 or context.program.name == "model"
        baseline = None
        if context.baseline:
            if gap := self._obstacle_in_baseline(context.baseline):
                yield "", None, gap
            else:
                baseline = Runnable(Schedule(context.baseline), self._progress)
        trial = Trial(Runnable(ends.schedule, self._progress), ends, self._eager.reference if is_main else None)
        with warnings.catch_warnings(action="ignore"):
            record = trial.run(list(self._eager.inputs) if is_main else [], baseline)
        summary.ran_nodes, summary.ran_calls, summary.compared_calls = (
            len(record.ran),
            record.calls,
            record.compared_calls,
        )
        yield from ((rule, context, result) for rule, result in record.results)

    def _obstacle_in_baseline(self, old: Context) -> Gap | None:
        package, file = self._file.baseline, self._file
        assert package
        hazards = file_hazards(package, FileContext(package, file.plan, file.limits))
        hazards += Gate(old).hazards()
        if not hazards and _EVERYTHING in old.program.facts:
            hazards = derive_shapes(old).errors
        return _obstacle(package, old, hazards, WHAT, "the baseline")


def _obstacle(package: Package, context: Context, hazards: list[str], what: str, whose: str = "the file") -> Gap | None:
    program = context.program
    if package.thin:
        return Gap("weights-not-sent", what, f"it needs all of {whose}, and the upload was thin", incomplete=True)
    if program.layout == "json":
        return Gap("run-no-samples", what, "a bare program JSON has no weights and no sample inputs")
    if hazards or _EVERYTHING not in program.facts or any(gap.incomplete for gap in package.log.gaps):
        cause = f"breaks {listing(list(dict.fromkeys(hazards)))}" if hazards else "could not be read in full"
        why = f"{whose} {cause}; kernels get only a sound file, even where the policy excuses the error"
        return Gap("run-unsafe", what, why, incomplete=True)
    if not context.calling.is_callable:
        return Gap("run-joint-graph", what, f"{whose} holds a joint graph, which torch's `module()` cannot call either")
    return None
