"""JSON: the report itself, one a line."""

from collections.abc import Sequence
from typing import Any

from pt2check.report.render.escaping import json_line
from pt2check.report.render.view import View
from pt2check_schemas.report import Report


def render(reports: Sequence[Report], view: View) -> str:
    return "".join(json_line(_document(report)) for report in reports)


def _document(report: Report) -> dict[str, Any]:
    document = report.model_dump()
    for field in ("violations", "suppressed"):
        for violation, entry in zip(getattr(report, field), document[field], strict=True):
            entry["locations"] = [location.model_dump(exclude_none=True) for location in violation.locations]
    return document
