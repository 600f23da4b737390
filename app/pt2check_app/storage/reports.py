"""Stored reports. One with a record key is also a record: proof of what some bytes got on some terms."""

import threading
import zlib
from contextlib import nullcontext

from sqlalchemy import ColumnElement, or_, select, true

from pt2check_app.checking.files import printable
from pt2check_app.storage.database import Database
from pt2check_app.storage.tables import ReportRow
from pt2check_app.web.auth import Caller
from pt2check_schemas.report import Report


def report_row(report: Report, owner: str | None, record_key: str | None = None) -> ReportRow:
    severities = [violation.severity for violation in report.violations]
    return ReportRow(
        owner=owner,
        # Another try may well finish what this one could not.
        record_key=None if report.verdict == "incomplete" else record_key,
        file=printable(report.artifact.name),
        sha256=report.artifact.sha256,
        policy=report.checked.policy,
        verdict=report.verdict,
        errors=severities.count("error"),
        warnings=severities.count("warning"),
        content=zlib.compress(report.model_dump_json().encode(), level=1),
    )


class Reports:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction
        # SQLite has one writer, and the others sleep and poll. A lock hands over at once.
        self._turn = threading.Lock() if database.engine.name == "sqlite" else nullcontext()

    def add(self, row: ReportRow) -> str:
        with self._turn, self._transaction() as session:
            session.add(row)
        return row.id

    def get(self, report_id: str, caller: Caller) -> Report | None:
        return self._newest(ReportRow.id == report_id, caller)

    def record(self, record_key: str, caller: Caller) -> Report | None:
        return self._newest(ReportRow.record_key == record_key, caller)

    def _newest(self, condition: ColumnElement[bool], caller: Caller) -> Report | None:
        visible = true() if caller.admin else or_(ReportRow.owner.is_(None), ReportRow.owner == caller.name)
        query = select(ReportRow.content).where(condition, visible).order_by(ReportRow.id.desc()).limit(1)
        with self._transaction() as session:
            content = session.scalar(query)
        return None if content is None else Report.model_validate_json(zlib.decompress(content))
