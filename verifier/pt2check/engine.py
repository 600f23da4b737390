"""One check, phase by phase: read the programs, run the rules on each, go deep if asked, and report."""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias, cast

from pt2check.archive.sources import FileSource, Source, in_memory
from pt2check.archive.thin import ThinUpload
from pt2check.context import Context, Progress
from pt2check.deep import check_deeply
from pt2check.errors import UsageError
from pt2check.findings import Gap, Log, UndecidedError
from pt2check.limits import Limits, variable
from pt2check.locations import Locator
from pt2check.plan import Plan
from pt2check.program.model import Fact, Program
from pt2check.readers.files import Package, logging_to, read_file
from pt2check.reporting import Collector
from pt2check.result import Report
from pt2check.rules import RULES
from pt2check.rules.compat import REMOVED_PROGRAM, removed_programs
from pt2check.summary.overview import summarise
from pt2check.text import clip
from pt2check.version import __version__
from pt2check_schemas.report import Artifact, Checked, ProgramSummary

if TYPE_CHECKING:
    from torch.export import ExportedProgram

Checkable: TypeAlias = "Path | bytes | IO[bytes] | ThinUpload | ExportedProgram"

_DEFAULT_LIMITS = Limits()
_UNREAD = {
    Fact.GRAPH: "the graph",
    Fact.SIGNATURE: "the signature",
    Fact.MODULE_CALLS: "the module call graph",
    Fact.STORED: "the weights and constants",
}


def check(
    source: Checkable,
    plan: Plan,
    *,
    name: str | None = None,
    baseline: "Checkable | None" = None,
    baseline_name: str | None = None,
    limits: Limits = _DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> Report:
    """A fault of the file gets a report. Only a wrong baseline, or a file that cannot be opened, raises."""
    name = name or _name_of(source)
    try:
        with _without_garbage_collection(), ExitStack() as files:
            old = None if baseline is None else _read_baseline(baseline, limits, files)
            log = Log()
            package = _read(source, limits, log, files)
            report = _Run(plan, limits, progress).report(package, log, old, name)
    except MemoryError:
        why = f"the check ran out of memory ({variable('memory_bytes')})"
        return unfinished(plan, name=name, size=None, code="out-of-memory", why=why)
    if baseline is not None:
        report.checked.baseline = clip(baseline_name or _name_of(baseline))
    return report


def unfinished(plan: Plan, *, name: str, size: int | None, code: str, why: str) -> Report:
    """The report of a check that was stopped from outside."""
    collector = Collector(plan, _DEFAULT_LIMITS)
    collector.skip(Gap(code, "the whole file", why, incomplete=True))
    artifact = Artifact(name=clip(name), size=size)
    return Report(verdict="incomplete", artifact=artifact, checked=_checked(plan, []), skipped=collector.skipped())


class _Run:
    def __init__(self, plan: Plan, limits: Limits, progress: Progress | None) -> None:
        self._plan = plan
        self._limits = limits
        self._progress = progress
        self._collector = Collector(plan, limits)

    def report(self, package: Package, log: Log, old: Package | None, name: str) -> Report:
        collector, programs = self._collector, package.programs
        everything = [*programs, *(inner for program in programs for inner in program.embedded)]
        locators = {program.name: Locator(program) for program in everything}
        for flaw, program_name, finding in log.faults:
            if flaw.value != "security/compiled-code" or not self._plan.policy.document.allow_compiled:
                collector.add(flaw.value, finding, locators.get(program_name or "") or Locator(None))
        # An error already keeps the file from passing. If the policy excused it, the gap must.
        for gap in [*log.gaps, *_unread(package, log, incomplete=collector.verdict != "failed")]:
            collector.skip(gap)

        contexts = [self._context(program, old) for program in programs]
        summaries = [self._check_program(context, locators) for context in contexts]
        if self._plan.deep:
            for rule, context, result in check_deeply(package, contexts, summaries, self._progress):
                collector.add(rule, result, locators[context.program.name] if context else Locator(None))
        elif programs:
            collector.skip(
                Gap("deep-not-requested", "shape re-derivation and the weights' data", "not requested; use deep")
            )
        if old:
            for finding in removed_programs(old.programs, programs):
                collector.add(REMOVED_PROGRAM, finding, Locator(None))
        if programs:
            collector.report_unused_suppressions()

        violations, suppressed = collector.violations(), collector.suppressed()
        return Report(
            verdict=collector.verdict,
            artifact=_artifact(name, package),
            checked=_checked(self._plan, programs),
            programs=[summary for summary in summaries if summary],
            violations=violations,
            suppressed=suppressed,
            skipped=collector.skipped(),
            rules={found.rule: RULES[found.rule].sections[0] for found in (*violations, *suppressed)},
        )

    def _context(self, program: Program, old: Package | None) -> Context:
        before = next((other for other in old.programs if other.name == program.name), None) if old else None
        baseline = Context(before, self._plan, self._limits) if before else None
        return Context(program, self._plan, self._limits, baseline)

    def _check_program(self, context: Context, locators: dict[str, Locator]) -> ProgramSummary | None:
        program = context.program
        self._run_rules(context, locators[program.name], "")
        # ExecuTorch loads a delegate's original program too, though it never runs it.
        for inner in program.embedded:
            self._run_rules(Context(inner, self._plan, self._limits), locators[inner.name], "security/")
        with self._guarded("the summary"):
            return summarise(context.usage, context.interface)
        return None

    def _run_rules(self, context: Context, locator: Locator, prefix: str) -> None:
        program = context.program
        for rule in RULES.values():
            if rule.check and rule.needs in program.facts and rule.name.startswith(prefix):
                with self._guarded(f"`{rule.name}`"):
                    for finding in rule.check(program, context):
                        self._collector.add(rule.name, finding, locator)

    @contextmanager
    def _guarded(self, what: str) -> Iterator[None]:
        try:
            yield
        except UndecidedError as error:
            self._collector.skip(error.gap)
        except RecursionError:
            why = "an expression nests deeper than Python can follow"
            self._collector.skip(Gap("limit", what, why, incomplete=True))


def _read(source: Checkable, limits: Limits, log: Log, files: ExitStack) -> Package:
    if _is_live(source):
        from pt2check.readers.live import read_live

        with logging_to(log):
            return Package([read_live(cast("ExportedProgram", source), limits, log)])
        return Package()
    with logging_to(log):
        package = read_file(_open(source, limits, files), limits, log)
        package.thin = isinstance(source, ThinUpload)
        return package
    return Package()


def _is_live(source: object) -> bool:
    return "torch" in sys.modules and isinstance(source, sys.modules["torch"].export.ExportedProgram)


def _open(source: object, limits: Limits, files: ExitStack) -> Source:
    if isinstance(source, ThinUpload):
        return source.open(limits)
    if isinstance(source, bytes):
        return in_memory(source)
    file = files.enter_context(source.open("rb")) if isinstance(source, Path) else cast(IO[bytes], source)
    if not file.seekable():
        raise UsageError("a zip is read from its end, so a pipe cannot be checked: save it to a file first")
    return FileSource(file)


def _read_baseline(source: Checkable, limits: Limits, files: ExitStack) -> Package:
    log = Log()
    package = _read(source, limits, log, files)
    needed = Fact.GRAPH | Fact.SIGNATURE | Fact.MODULE_CALLS
    if not package.programs or any(needed not in program.facts for program in package.programs):
        causes = [finding.message for _, _, finding in log.faults] + [gap.why for gap in log.gaps]
        raise UsageError(clip(f"the baseline cannot be read: {causes[0] if causes else 'it holds no program'}"))
    return package


def _unread(package: Package, log: Log, *, incomplete: bool) -> Iterator[Gap]:
    """What no rule could look at."""
    if not package.programs and not log.gaps:
        yield Gap("unreadable", "everything else", "no program could be read", incomplete)
    if package.thin:
        yield Gap("thin-upload", "the weights' data", "the upload was thin, so the server did not see them")
    for program in package.programs:
        unread = [what for fact, what in _UNREAD.items() if fact not in program.facts]
        if program.layout == "json":
            unread.remove(_UNREAD[Fact.STORED])
            yield Gap("bare-json", "weights, constants and sample inputs", "a bare program JSON has none")
        if unread:
            yield Gap("unreadable", f"the rules for {', '.join(unread)}", "that could not be read", incomplete)


def _artifact(name: str, package: Package) -> Artifact:
    artifact = Artifact(name=clip(name), size=package.size)
    if program := next(iter(package.programs), None):
        artifact.torch_version = program.torch_version and clip(program.torch_version.partition("+")[0], 40)
        artifact.schema_version = program.schema_version and clip(".".join(map(str, program.schema_version)), 40)
    return artifact


def _checked(plan: Plan, programs: list[Program]) -> Checked:
    dialects = [dialect.name for dialect in plan.dialects] or [name for p in programs for name in p.dialects]
    return Checked(
        tool_version=__version__,
        dialect=clip(", ".join(dict.fromkeys(dialects))) or None,
        policy=plan.policy.name,
        policy_sha256=plan.policy.sha256,
        target=plan.target_name,
        deep=plan.deep,
        strict=plan.strict,
        allow_global=sorted(map(clip, plan.allowed_globals)),
    )


def _name_of(source: object) -> str:
    if isinstance(source, Path):
        return source.name
    name = getattr(source, "name", None)
    return Path(name).name if isinstance(name, str) else "<program>" if _is_live(source) else "<bytes>"


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """A check builds many objects and few cycles. Collecting meanwhile would double its time once torch is loaded."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
