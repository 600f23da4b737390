"""One check, phase by phase: read the file, run the rules, go deep if asked, and hand the evidence to `finish`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack

from pt2check.analysis.backends.summary import summarise_backend
from pt2check.analysis.context import Context, FileContext, Progress
from pt2check.analysis.overview import summarise, summarise_compiled
from pt2check.common.text import clip, counted
from pt2check.execution import Eager, check_deeply
from pt2check.limits import Limits, variable
from pt2check.plan.plan import Plan
from pt2check.plan.skips import is_harmless
from pt2check.program.containment import contained
from pt2check.program.findings import NOT_DONE, Covered, Evidence, Finding, Gap, Log, Obligation
from pt2check.program.model import Fact
from pt2check.readers import inputs
from pt2check.readers.files import Package
from pt2check.readers.identity import sha256_of, state_of
from pt2check.readers.inputs import Checkable
from pt2check.report.finishing import Draft, finish
from pt2check.report.result import Report
from pt2check.rules import backend
from pt2check.rules.compat.folders import removed_file
from pt2check.rules.rule import rules_in
from pt2check.static import StaticCheck
from pt2check_schemas.report import Artifact, Change, ProgramSummary

_DEFAULT_LIMITS = Limits()
_NO_EAGER = Eager()
_PARTS = {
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
    eager: Eager = _NO_EAGER,
    known: Sequence[Finding | Gap] = (),
    changes: Sequence[Change] = (),
    digest: bool = False,
    sha256: str | None = None,
    baseline_sha256: str | None = None,
    keep: Callable[[Package], None] | None = None,
) -> Report:
    """A fault of the file gets a report. Only wrong usage, or a file that cannot be opened, raises.

    `known` is what only the caller can tell, and `changes` what it did to make the file. With `digest`, the open files
    are hashed. A caller who hashed them as it wrote them gives `sha256` and `baseline_sha256` instead. `keep` is
    handed what was read, while the file is still open, so that a bundle needs no second reading.
    """
    name = clip(name or inputs.name_of(source))
    states = state_of(source), state_of(baseline)

    def stopped(code: str, why: str) -> Report:
        return unfinished(plan, name=name, size=None, code=code, why=why, sha256=sha256)

    try:
        with ExitStack() as files:
            old, old_artifact = None, None
            if baseline is not None:
                baseline_name = clip(baseline_name or inputs.name_of(baseline))
                old = inputs.read_or_refuse(baseline, f"the baseline {baseline_name}", limits, files)
                old_artifact = _artifact(baseline_name, old, _digest(old) if digest else baseline_sha256)
            package = inputs.read(source, limits, Log(), files, recording=keep is not None)
            artifact = _artifact(name, package, _digest(package) if digest else sha256)
            obligations = plan.obligations(has_baseline=old is not None, has_reference=eager.reference is not None)
            draft = Draft(artifact, obligations, [], old_artifact, package.programs, changes=list(changes))
            _examine(draft, package, FileContext(package, plan, limits, old), known, progress, eager)
            if states != (state_of(source), state_of(baseline)):
                return stopped("file-changed", "it or its baseline changed during the check: check it again")
            report = finish(draft, plan, limits)
            if keep:
                keep(package)
            return report
    except MemoryError:
        return stopped("out-of-memory", f"the check ran out of memory ({variable('memory_bytes')})")


def unfinished(
    plan: Plan,
    *,
    name: str,
    size: int | None,
    code: str,
    why: str,
    sha256: str | None = None,
    baseline: Artifact | None = None,
) -> Report:
    """The report of a check that was stopped from outside, or never started."""
    gap = Gap(code, "the whole file", why)
    obligations = plan.obligations(has_baseline=baseline is not None)
    evidence: list[Evidence] = [Covered(obligation, NOT_DONE, lacking=(gap,)) for obligation in obligations]
    return finish(Draft(Artifact(name=clip(name), size=size, sha256=sha256), obligations, evidence, baseline), plan)


def missing(plan: Plan, *, name: str, baseline_name: str) -> Report:
    """The report on a file that the baselines have, and that does not exist. Nothing can be asked of it."""
    evidence: list[Evidence] = [removed_file(), Gap("no-file", "the whole file", "it does not exist")]
    return finish(Draft(Artifact(name=clip(name)), [], evidence, Artifact(name=clip(baseline_name))), plan)


def _examine(
    draft: Draft,
    package: Package,
    file: FileContext,
    known: Sequence[Finding | Gap],
    progress: Progress | None,
    eager: Eager,
) -> None:
    """Each phase adds its evidence to the draft."""
    plan, log = file.plan, Log()
    # What a conversion measures outranks the tables, so their rules wait for it.
    waiting = rules_in(*backend.MODULES) if plan.convert and not plan.keeps_predictions else []
    static = StaticCheck(package, file, lambda rule: rule not in waiting)
    draft.summaries = [_summary(context, log) for context in file.programs]
    with contained(log, "the summary"):
        draft.compiled = [summarise_compiled(model, file.limits) for model in package.compiled]
    gaps = [*static.gaps, *log.gaps, *_unread(package), *(item for item in known if isinstance(item, Gap))]
    draft.evidence += [*static.findings, *log.findings, *(item for item in known if isinstance(item, Finding)), *gaps]
    draft.evidence += _static_coverage(draft, static, gaps)
    if plan.policy_alone:
        # A plug-in sees nothing of the plan, so it would only say the same again.
        context = FileContext(package, plan.policy_alone, file.limits)
        alone = StaticCheck(package, context, lambda rule: rule.plugin is None and rule not in waiting)
        draft.under_policy_alone = [*alone.findings, *alone.gaps]

    if not (package.programs or package.compiled):
        return
    if not plan.deep:
        what = "shape re-derivation and the weights' data"
        draft.evidence.append(Gap("deep-not-requested", what, "not requested; use deep"))
        return
    log = Log()
    with contained(log, "the deep check"):
        for item in check_deeply(static, draft.obligations, draft.summaries, progress, eager):
            draft.evidence.append(item)
    draft.evidence += [*log.findings, *log.gaps, *static.afterwards(waiting)]


def _summary(context: Context, log: Log) -> ProgramSummary:
    program = context.program
    summary = ProgramSummary(name=program.name, dialects=program.dialects, nodes=0)
    if Fact.GRAPH in program.facts:
        with contained(log, "the summary"):
            summary = summarise(context.usage, context.interface)
            predictions = context.backend_predictions.values()
            summary.backends = [summarise_backend(prediction, context.interface) for prediction in predictions]
    return summary


def _static_coverage(draft: Draft, static: StaticCheck, gaps: list[Gap]) -> Iterator[Evidence]:
    lacking = tuple(gap for gap in gaps if not is_harmless(gap))
    plan = static.file.plan
    placement = plan.placement
    if placement.gap:
        yield placement.gap
    by_path = (placement.gap,) if placement.gap and placement.may_be_stricter else ()
    was_read = draft.summaries or draft.compiled
    rules = len(static.applied - {rule for rule, level in plan.settings.rules.items() if level == "off"})
    done = f"held the file to {counted(rules, 'rule')}" if was_read else NOT_DONE
    yield Covered(Obligation("static"), done, lacking=lacking + by_path)
    predicted = {backend.name for summary in draft.summaries for backend in summary.backends}
    if plan.convert and not plan.target_backends:
        yield Gap("convert-no-backend", "the conversion that the policy asks for", "no backend is named for this file")
    untabled = {one.name.lower(): one for one in plan.target_backends if not (one.table or one.definition)}
    for obligation in (one for one in draft.obligations if one.kind == "backend" and not plan.convert):
        if obligation.name in untabled:
            what = f"whether {untabled[obligation.name].title} takes the program"
            gap = Gap("convert-not-requested", what, "it has no table, so only its real converter can tell")
            yield Covered(obligation, NOT_DONE, lacking=(gap,))
        elif obligation.name in predicted:
            yield Covered(obligation, f"{obligation.name} predicted", predicted=True)
        elif lacking:
            yield Covered(obligation, NOT_DONE, lacking=lacking)


def _unread(package: Package) -> Iterator[Gap]:
    """What no rule could look at."""
    if not package.programs and not package.compiled:
        yield Gap("unreadable", "everything else", "no program could be read")
    if package.thin:
        yield Gap("thin-upload", "the weights' data", "the upload was thin, so the server did not see them")
    for program in package.programs:
        unread = [part for fact, part in _PARTS.items() if fact not in program.facts]
        if program.layout == "json":
            unread.remove(_PARTS[Fact.STORED])
            yield Gap("bare-json", "weights, constants and sample inputs", "a bare program JSON has none")
        if unread:
            yield Gap("unreadable", f"the rules for {', '.join(unread)}", "that could not be read")


def _digest(package: Package) -> str | None:
    return sha256_of(package.source) if package.source and not package.thin else None


def _artifact(name: str, package: Package, sha256: str | None) -> Artifact:
    torch_version, schema_version = None, None
    if program := next(iter(package.programs), None):
        torch_version = program.torch_version and clip(program.torch_version.partition("+")[0], 40)
        schema_version = program.schema_version and clip(".".join(map(str, program.schema_version)), 40)
    return Artifact(
        name=name, size=package.size, sha256=sha256, torch_version=torch_version, schema_version=schema_version
    )
