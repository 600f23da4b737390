"""Two reports on one file as one, so that a caller's options cannot take away what a locked policy finds."""

from typing import get_args

from pt2check_schemas.report import Report, Severity


def keep_findings(report: Report, floor: Report) -> None:
    """Add to `report` each violation of `floor`, and each reason why `floor` is incomplete, that it lacks."""
    violations = {found.fingerprint: found for found in report.violations}
    for found in floor.violations:
        if found.fingerprint not in violations or violations[found.fingerprint].count < found.count:
            severity = violations.get(found.fingerprint, found).severity
            violations[found.fingerprint] = found.model_copy(
                update={"severity": min(severity, found.severity, key=_rank)}
            )
            report.rules[found.rule] = floor.rules[found.rule]
    report.violations = sorted(violations.values(), key=lambda found: (_rank(found.severity), found.rule))
    report.skipped = [gap for gap in floor.skipped if gap.incomplete and gap not in report.skipped] + report.skipped
    if floor.verdict == "failed" or report.verdict == "passed":
        report.verdict = floor.verdict


def _rank(severity: Severity) -> int:
    return get_args(Severity).index(severity)
