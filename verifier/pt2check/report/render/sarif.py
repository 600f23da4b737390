"""SARIF 2.1.0, within the limits of GitHub code scanning."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from pt2check.report.render import wording
from pt2check.report.render.annotations import INCOMPLETE, INCOMPLETE_SUMMARY, Annotation, annotations, category
from pt2check.report.render.escaping import json_line, visible
from pt2check.report.render.view import View
from pt2check_schemas.report import Report

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
MOST_RUNS = 20
# GitHub allows this many in each run. Holding the whole log to it also keeps the log under the 10 MB gzipped.
MOST_RESULTS = 25_000
LONGEST_DESCRIPTION = 1_024


def render(reports: Sequence[Report], view: View) -> str:
    # GitHub refuses a log in which two runs have one category.
    models = {f"pt2check/{visible(category(report, view.repository))}/": [report] for report in reports}
    if not 0 < len(models) <= MOST_RUNS or len(models) < len(reports):
        models = {"pt2check/": list(reports)}
    runs = [_run(name, group, view, MOST_RESULTS // len(models)) for name, group in models.items()]
    return json_line({"$schema": SCHEMA, "version": "2.1.0", "runs": runs})


def _run(name: str, reports: Sequence[Report], view: View, most: int) -> dict[str, Any]:
    found = [annotation for report in reports for annotation in annotations(report, view.repository)]
    found.sort(key=lambda annotation: wording.SEVERITIES.index(annotation.violation.severity))
    summaries = {INCOMPLETE: INCOMPLETE_SUMMARY} | {rule: text for r in reports for rule, text in r.rules.items()}
    rules = sorted({annotation.violation.rule for annotation in found[:most]})
    driver = {"name": "pt2check", "rules": [_rule(rule, summaries.get(rule) or rule) for rule in rules]}
    if reports:
        driver["version"] = visible(reports[0].checked.tool_version)
    return {
        "tool": {"driver": driver},
        "automationDetails": {"id": name},
        "results": [_result(annotation, rules, view) for annotation in found[:most]],
        "properties": {
            "verdict": wording.overall(reports),
            "suppressed": sum(len(report.suppressed) for report in reports),
            "omittedResults": len(found[most:]),
        },
    }


def _rule(rule: str, summary: str) -> dict[str, Any]:
    description = {"text": _message(visible(summary))[:LONGEST_DESCRIPTION]}
    manual = "The result's message gives the cause." if rule == INCOMPLETE else f"Run `pt2check explain {rule}`."
    return {
        "id": visible(rule),
        "shortDescription": description,
        "fullDescription": description,
        "help": {"text": _message(visible(f"{summary} {manual}"))},
        "properties": {"tags": [visible(rule.partition("/")[0])]},
    }


def _result(annotation: Annotation, rules: list[str], view: View) -> dict[str, Any]:
    violation, line = annotation.violation, annotation.line
    start, end = view.repository.columns(annotation.path, line)
    location = {
        "artifactLocation": {"uri": quote(annotation.path, errors="replace")},
        "region": {"startLine": line, "startColumn": start, "endLine": line, "endColumn": end},
    }
    return {
        "ruleId": visible(violation.rule),
        "ruleIndex": rules.index(violation.rule),
        "level": violation.severity,
        "message": {"text": _message("\n".join(annotation.details))},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"primaryLocationLineHash": annotation.fingerprint},
    }


def _message(text: str) -> str:
    """Even a plain SARIF message reads `{0}` as a placeholder and `[a](b)` as a link."""
    return re.sub(r"\{+\d+\}+", lambda braces: re.sub(r"([{}])", r"\1\1", braces[0]), text).replace("](", "] (")
