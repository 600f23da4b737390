"""What only a run over several files can tell of one of them, put into that file's finished report."""

from collections.abc import Sequence

from pt2check.common.text import clip
from pt2check.limits import Limits
from pt2check.plan.plan import Plan
from pt2check.program.findings import Finding
from pt2check.report.collector import Collector
from pt2check.report.locations import Locator
from pt2check.report.render.wording import SEVERITIES
from pt2check.rules.policy import UNUSED_SUPPRESSION, unused
from pt2check_schemas.report import Report, Violation


def add_finding(report: Report, plan: Plan, rule: str, finding: Finding) -> None:
    """It is graded, suppressed or accepted as any other."""
    collector = Collector(plan, Limits())
    collector.add(rule, finding, Locator(None))
    report.suppressed += collector.suppressed()
    report.rules[rule] = plan.rules[rule].manual.summary
    _set_violations(report, [*report.violations, *collector.violations()])


def settle_suppressions(reports: Sequence[Report], plans: Sequence[Plan] | None) -> None:
    """A suppression is unused only if no file that it applies to used it, and is then reported for the first alone.

    Without `plans`, as when a server checked the files, each suppression applies to each file.
    """
    reported = [{found.message for found in report.violations if _is_unused(found)} for report in reports]
    everywhere: set[str] = set().union(*reported)
    if not everywhere:
        return
    applying = [_messages(plan) for plan in plans] if plans else [everywhere] * len(reports)
    settled: set[str] = set().union(*(applies - own for applies, own in zip(applying, reported, strict=True)))
    for report, own in zip(reports, reported, strict=True):
        if own & settled:
            kept = [found for found in report.violations if not (_is_unused(found) and found.message in settled)]
            _set_violations(report, kept)
        settled |= own


def _is_unused(violation: Violation) -> bool:
    return violation.rule == UNUSED_SUPPRESSION.name


def _messages(plan: Plan) -> set[str]:
    return {clip(unused(suppression).message) for suppression in plan.settings.suppress}


def _set_violations(report: Report, violations: list[Violation]) -> None:
    report.violations = sorted(violations, key=lambda found: (SEVERITIES.index(found.severity), found.rule))
    named = {found.rule for found in (*violations, *report.suppressed)}
    report.rules = {rule: summary for rule, summary in report.rules.items() if rule in named}
    if any(found.severity == "error" for found in violations):
        report.verdict = "failed"
    else:
        report.verdict = "incomplete" if any(gap.incomplete for gap in report.skipped) else "passed"
