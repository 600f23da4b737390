"""Which stored reports a recheck takes."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pt2check.common.grouping import grouped
from pt2check_app.storage.tables import ReportRow
from pt2check_schemas.fleet import Versions

_NUMBERED = re.compile(r"v?([0-9]+(?:\.[0-9]+)*)")


def select_reports(current: Sequence[ReportRow], glob: str | None, versions: Versions) -> list[ReportRow]:
    """`current` has the oldest first."""
    rows = [row for row in current if glob is None or (row.model and fnmatchcase(row.model, glob))]
    if versions == "all":
        return rows
    # Each caller's labels are its own, so that no caller's version can stand in for another's.
    models = grouped(((row.owner, row.model), row) for row in rows if row.model)
    return [row for reports in models.values() for row in _of_newest_version(reports)]


def _of_newest_version(reports: Sequence[ReportRow]) -> list[ReportRow]:
    """An old version may have been checked last, as in a backfill, so the time of the check counts least."""
    newest = reports[-1]
    if registered := [row for row in reports if row.registered_at]:
        newest = max(registered, key=lambda row: row.registered_at or 0)
    elif _number(newest):
        newest = max(reversed(reports), key=_number)
    return [row for row in reports if (row.version, row.registered_at) == (newest.version, newest.registered_at)]


def _number(row: ReportRow) -> tuple[int, ...]:
    match = _NUMBERED.fullmatch(row.version or "")
    return tuple(map(int, match[1].split("."))) if match else ()
