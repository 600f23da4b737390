"""Stored reports. One with a record key is also a record: proof of what some bytes got on some terms."""

import logging
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from sqlalchemy import ColumnElement, Connection, delete, exists, insert, or_, select, true
from sqlalchemy.exc import IntegrityError, SQLAlchemyError
from sqlalchemy.orm import undefer

from pt2check_app.callers import Caller
from pt2check_app.checking.files import printable
from pt2check_app.storage.backlog import Backlog, may_pass
from pt2check_app.storage.database import Database
from pt2check_app.storage.keys import Filters, key_rows, matching_ids
from pt2check_app.storage.series import replace_older, series_of
from pt2check_app.storage.tables import BundleRow, JobRow, KeyRow, ReportRow, new_id, now
from pt2check_schemas.fleet import ReportEntry, ReportPage
from pt2check_schemas.jobs import ReportLink
from pt2check_schemas.report import Report, Verdict

log = logging.getLogger(__name__)

# A sound database has the report within this time, so that it is durable before the caller has the answer.
ANSWER_SECONDS = 0.25
READ_SECONDS = 5
CLOSE_SECONDS = 2
DELETE_BATCH = 200
# Of a report's row and its parsed form in memory, for each compressed byte.
_INFLATION = 40


@dataclass(frozen=True)
class Origin:
    """Whose a report is, and what they call it."""

    # Unset for a registry's version, which every caller may see.
    owner: str | None
    model: str | None = None
    version: str | None = None
    # The server's name for the policy. Unset if the model's name chose it.
    policy: str | None = None
    registered_at: int | None = None


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass
class NewReport:
    """The spool holds it as JSON, which a later release must still read."""

    report: Report
    origin: Origin
    options: dict[str, Any] = field(default_factory=dict)
    thin: bool = False
    record_key: str | None = None
    implied_key: str | None = None
    attestation: str | None = None
    bundle: bytes | None = None
    id: str = field(default_factory=new_id)
    created_at: datetime = field(default_factory=now)

    @cached_property
    def columns(self) -> dict[str, Any]:
        report, origin = self.report, self.origin
        severities = [violation.severity for violation in report.violations]
        file = printable(report.artifact.name)
        return {
            "id": self.id,
            "created_at": self.created_at,
            "owner": origin.owner,
            "model": origin.model,
            "version": origin.version,
            "registered_at": origin.registered_at,
            "policy_choice": origin.policy,
            "options": self.options,
            "thin": self.thin,
            "record_key": self.record_key,
            "implied_key": self.implied_key,
            "attestation": self.attestation,
            "has_bundle": self.bundle is not None,
            "first_checked_at": self.created_at,
            "indexed": True,
            "file": file,
            "sha256": report.artifact.sha256,
            "policy": report.checked.policy,
            "verdict": report.verdict,
            "errors": severities.count("error"),
            "warnings": severities.count("warning"),
            "content": zlib.compress(report.model_dump_json().encode(), level=1),
        }


_SPOOLED = TypeAdapter(NewReport)
_INSERT_REPORTS, _INSERT_KEYS, _INSERT_BUNDLES = insert(ReportRow), insert(KeyRow), insert(BundleRow)


def store(connection: Connection, reports: Sequence[NewReport], job_id: str | None = None) -> None:
    if not reports:
        return
    rows, keys, stored = [], [], []
    for new in reports:
        row = ReportRow(**new.columns)
        series = series_of(row, new.report.artifact.size, new.bundle)
        rows.append(new.columns | {"job_id": job_id, "newest_of": series.own})
        keys += key_rows(row, new.report)
        stored.append((row, series))
    connection.execute(_INSERT_REPORTS, rows)
    connection.execute(_INSERT_KEYS, keys)
    if bundles := [{"report_id": new.id, "content": new.bundle} for new in reports if new.bundle]:
        connection.execute(_INSERT_BUNDLES, bundles)
    replace_older(connection, stored)


def report_of(row: ReportRow) -> Report:
    return Report.model_validate_json(zlib.decompress(row.content))


def link(row: ReportRow, base_url: str) -> ReportLink:
    url = f"{base_url}/v1/reports/{row.id}"
    return ReportLink(
        id=row.id,
        file=row.file,
        sha256=row.sha256,
        policy=row.policy,
        verdict=row.verdict,
        errors=row.errors,
        warnings=row.warnings,
        url=url,
        attestation_url=f"{url}?format=attestation" if row.attestation else None,
    )


def entry(row: ReportRow, base_url: str) -> ReportEntry:
    return ReportEntry(
        **dict(link(row, base_url)),
        model=row.model,
        version=row.version,
        created_at=row.created_at,
        owner=row.owner,
        thin=row.thin,
        has_bundle=row.has_bundle,
    )


def visible_to(caller: Caller) -> ColumnElement[bool]:
    return true() if caller.admin else or_(ReportRow.owner.is_(None), ReportRow.owner == caller.name)


class Reports:
    def __init__(self, database: Database, gather: Callable[[], None] | None = None) -> None:
        self._engine, self._transaction = database.engine, database.transaction
        self._spool = database.spool
        self.backlog = Backlog(self._write, gather)

    def add(self, new: NewReport) -> bool:
        """Store a report, now or as soon as the database takes it. True only if it would outlive this process."""
        size = len(new.columns["content"]) * _INFLATION + len(new.bundle or b"")
        if not self.backlog.add(new.id, new, size):
            log.error("the report was not stored, because too many wait for the database")
            return False
        self.backlog.settle(ANSWER_SECONDS)
        if self.backlog.get(new.id) is None:
            return True
        try:
            self._spool.put(new.id, _SPOOLED.dump_json(new))
        except OSError as error:
            log.error("the report waits in memory alone, and gets no address", extra={"why": str(error)})
            return False
        return True

    def store_spooled(self) -> None:
        """Store what was left on disk by a process that ended while the database could not be written."""
        for report_id in self._spool.ids():
            try:
                if new := self._spooled(report_id):
                    self._write([new])
            except (ValidationError, SQLAlchemyError) as error:
                if may_pass(error):
                    raise
                log.exception("a spooled report could not be stored", extra={"report": report_id})
                self._spool.set_aside(report_id)

    def _spooled(self, report_id: str) -> NewReport | None:
        content = self._spool.get(report_id)
        return None if content is None else _SPOOLED.validate_json(content)

    def _write(self, reports: Sequence[NewReport]) -> None:
        ids = [new.id for new in reports]
        try:
            with self._engine.begin() as connection:
                store(connection, reports)
        except IntegrityError:
            # Another process may have been first, from the spool.
            with self._engine.begin() as connection:
                there = set(connection.scalars(select(ReportRow.id).where(ReportRow.id.in_(ids))))
                store(connection, [new for new in reports if new.id not in there])
        for report_id in ids:
            self._spool.remove(report_id)

    def close(self) -> None:
        self.backlog.close(CLOSE_SECONDS)

    def get(self, report_id: str, caller: Caller) -> ReportRow | None:
        """With its content, for `report_of`."""
        new = self.backlog.get(report_id) or self._spooled(report_id)
        if new and (caller.admin or new.origin.owner == caller.name):
            return ReportRow(**new.columns)
        return self._newest(ReportRow.id == report_id, caller)

    def record(self, record_key: str, caller: Caller) -> ReportRow | None:
        self.backlog.settle(READ_SECONDS)
        return self._newest(ReportRow.record_key == record_key, caller)

    def implied_record(self, implied_key: str, verdict: Verdict, caller: Caller) -> ReportRow | None:
        """On terms that ask at least as much as those of the key."""
        return self._newest((ReportRow.implied_key == implied_key) & (ReportRow.verdict == verdict), caller)

    def failures_since(self, row: ReportRow, implied_key: str, caller: Caller) -> Iterator[Report]:
        """Likewise, the newest first."""
        failed = (ReportRow.implied_key == implied_key) & (ReportRow.verdict == "failed") & (ReportRow.id > row.id)
        found = self._newest(failed, caller)
        while found:
            yield report_of(found)
            found = self._newest(failed & (ReportRow.id < found.id), caller)

    def has_model(self, model: str, caller: Caller) -> bool:
        with self._transaction() as session:
            return bool(session.scalar(select(exists().where(ReportRow.model == model, visible_to(caller)))))

    def _newest(self, condition: ColumnElement[bool], caller: Caller) -> ReportRow | None:
        query = select(ReportRow).where(condition, visible_to(caller)).order_by(ReportRow.id.desc()).limit(1)
        with self._transaction() as session:
            return session.scalar(query.options(undefer(ReportRow.content)))

    def page(
        self, caller: Caller, filters: Filters, base_url: str, *, cursor: str | None = None, limit: int = 50
    ) -> ReportPage:
        self.backlog.settle(READ_SECONDS)
        with self._transaction() as session:
            ids = matching_ids(session.connection(), caller, filters, cursor, limit + 1)
            query = select(ReportRow).where(ReportRow.id.in_(ids[:limit])).order_by(ReportRow.id.desc())
            entries = [entry(row, base_url) for row in session.scalars(query)]
        return ReportPage(reports=entries, next=ids[limit - 1] if len(ids) > limit else None)

    def current(self, caller: Caller, models: Collection[str] | None = None) -> Sequence[ReportRow]:
        """The reports that no newer one has replaced, the oldest first."""
        self.backlog.settle(READ_SECONDS)
        query = select(ReportRow).where(ReportRow.newest_of.is_not(None), visible_to(caller)).order_by(ReportRow.id)
        with self._transaction() as session:
            return session.scalars(query if models is None else query.where(ReportRow.model.in_(models))).all()

    def with_bundle(self, report_id: str) -> tuple[ReportRow, bytes | None] | None:
        query = select(ReportRow, BundleRow.content).outerjoin(BundleRow).where(ReportRow.id == report_id)
        with self._transaction() as session:
            found = session.execute(query.options(undefer(ReportRow.content))).first()
        return (found[0], found[1]) if found else None

    def expire(self, before: datetime, *, keep_newest: bool) -> None:
        """Delete the older reports that no younger job holds, a few at a time, since SQLite is locked meanwhile."""
        held = exists().where(
            JobRow.id == ReportRow.job_id, or_(JobRow.finished_at.is_(None), JobRow.finished_at >= before)
        )
        old = select(ReportRow.id).where(ReportRow.created_at < before, ReportRow.indexed).limit(DELETE_BATCH)
        for unwanted in [ReportRow.newest_of.is_(None), ReportRow.model.is_(None)] if keep_newest else [true()]:
            while True:
                with self._transaction() as session:
                    ids = session.scalars(old.where(unwanted, ~held)).all()
                    if not ids:
                        break
                    session.execute(delete(ReportRow).where(ReportRow.id.in_(ids)))
