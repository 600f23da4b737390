"""The phrases that every format for people shares."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from pt2check_schemas.report import Need, Range, Report, Severity, Skipped, Value, Verdict

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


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
            places = sum(violation.count for violation in found)
            noun = "node" if all(v.locations and v.locations[0].node for v in found) else "place"
            parts.append(counted(len(found), severity) + (f" at {counted(places, noun)}" * (places > len(found))))
    if unfinished := sum(skipped.incomplete for skipped in report.skipped):
        parts.append(f"{counted(unfinished, 'check')} could not finish")
    if report.suppressed:
        parts.append(f"{len(report.suppressed):,} suppressed")
    return ", ".join(parts) or "no violations"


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


def needs(report: Report) -> tuple[list[Need], list[Need]]:
    """The distinct needs of all programs: those of the machine, then those that code must supply."""
    distinct = {(need.kind, need.name): need for program in report.programs for need in program.needs}.values()
    machine = [need for need in distinct if need.kind in ("torch", "device", "dtype")]
    return machine, [need for need in distinct if need not in machine]


def need_name(need: Need) -> str:
    return need.name if need.name.startswith(f"{need.kind} ") else f"{need.kind} {need.name}"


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
