"""GitLab Code Quality: one array for all files."""

from collections.abc import Sequence

from pt2check.report.render.annotations import annotations
from pt2check.report.render.escaping import json_line, visible
from pt2check.report.render.view import View
from pt2check_schemas.report import Report

SEVERITIES = {"error": "critical", "warning": "minor", "note": "info"}


def render(reports: Sequence[Report], view: View) -> str:
    findings = [
        {
            "description": " | ".join(annotation.details),
            "check_name": visible(annotation.violation.rule),
            "fingerprint": annotation.fingerprint,
            "severity": SEVERITIES[annotation.violation.severity],
            "location": {"path": visible(annotation.path), "lines": {"begin": annotation.line}},
        }
        for report in reports
        for annotation in annotations(report, view.repository)
    ]
    return json_line(findings)
