"""The phrases that every format for people shares."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from pt2check_schemas.report import Need, NeedKind, Range, Report, Severity, Skipped, Value, Verdict, Violation

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
MACHINE_NEEDS = ("torch", "device", "dtype")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def tally(report: Report) -> str:
    """Such as `1 error at 8 nodes, 2 warnings`."""
    parts = []
    for severity in SEVERITIES:
        if found := [violation for violation in report.violations if violation.severity == severity]:
            parts.append(counted(len(found), severity) + _extent(found))
    if unfinished := sum(skipped.incomplete for skipped in report.skipped):
        parts.append(f"{counted(unfinished, 'check')} could not finish")
    if report.suppressed:
        parts.append(f"{len(report.suppressed):,} suppressed")
    return ", ".join(parts) or "no violations"


def _extent(violations: list[Violation]) -> str:
    """Such as ` at 8 nodes`, where that says more than the number of violations. A node with two faults is one node."""
    places = sum(violation.count for violation in violations)
    nodes = [(at.program, at.graph, at.node) for violation in violations for at in violation.locations if at.node]
    if places <= len(violations):
        return ""
    return f" at {counted(len(set(nodes)), 'node') if len(nodes) == places else counted(places, 'place')}"


def terms(report: Report) -> str:
    """What the file was held to, such as `dialect CORE_ATEN, policy default`."""
    checked = report.checked
    named = {
        "dialect": checked.dialect,
        "policy": checked.policy,
        "target": checked.target,
        "baseline": checked.baseline,
    }
    flags = {"deep": checked.deep, "strict": checked.strict}
    return ", ".join([f"{name} {value}" for name, value in named.items() if value] + [*filter(flags.get, flags)])


def not_checked(skipped: Skipped) -> str:
    return f"{skipped.what} ({skipped.why})"


def totals(reports: Sequence[Report]) -> str:
    """Such as `3 files: 2 passed, 1 failed`."""
    verdicts = Counter(report.verdict for report in reports)
    counts = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in VERDICTS if verdicts[verdict])
    return counted(len(reports), "file") + (f": {counts}" if counts else "")


def overall(reports: Sequence[Report]) -> Verdict:
    verdicts = {report.verdict for report in reports}
    return "failed" if "failed" in verdicts else "incomplete" if "incomplete" in verdicts else "passed"


def merged(needs: Iterable[Need]) -> list[Need]:
    """Needs of one kind with the same help, as one that lists their names."""
    names: dict[tuple[NeedKind, str], dict[str, None]] = {}
    for need in needs:
        names.setdefault((need.kind, need.help), {})[need.name] = None
    return [Need(kind=kind, name=", ".join(group), help=help) for (kind, help), group in names.items()]


def needs(report: Report) -> tuple[str, list[Need]]:
    """What all programs need of the machine, as one line, and then what code must supply."""
    every = merged(need for program in report.programs for need in program.needs)
    machine = [f"{need.kind} {need.name}" for need in every if need.kind in MACHINE_NEEDS]
    return "; ".join(machine), [need for need in every if need.kind not in MACHINE_NEEDS]


def value_type(value: Value) -> str:
    """Such as `float32[s0, 3]` or `int = 4`."""
    shape = "" if value.shape is None else f"[{', '.join(map(str, value.shape))}]"
    return (value.dtype or "unknown") + shape + ("" if value.value is None else f" = {value.value}")


def bounds(symbol: str, limits: Range) -> str:
    if limits.max is None:
        return f"{symbol} is unbounded" if limits.min is None else f"{symbol} >= {limits.min}"
    return f"{symbol} <= {limits.max}" if limits.min is None else f"{limits.min} <= {symbol} <= {limits.max}"


def origin(report: Report) -> str:
    """Such as `46.8 MB, written by torch 2.13.0, schema 8.20`."""
    artifact = report.artifact
    parts = [
        None if artifact.size is None else _size(artifact.size),
        artifact.torch_version and f"written by torch {artifact.torch_version}",
        artifact.schema_version and f"schema {artifact.schema_version}",
    ]
    return ", ".join(filter(None, parts))


def _size(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return counted(size, "byte")
