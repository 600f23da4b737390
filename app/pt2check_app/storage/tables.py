"""The current schema. Every change to it needs a migration in `migrations/versions`."""

import secrets
import time
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, ForeignKey, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from pt2check_schemas.jobs import JobState, JobVerdict, Trigger
from pt2check_schemas.report import Verdict


def new_id() -> str:
    """Ids sort by time, so that one serves as the cursor of a list."""
    return f"{time.time_ns():016x}{secrets.token_hex(8)}"


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite keeps no time zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    type_annotation_map = {str: Text, datetime: UtcTime}


class ReportRow(Base):
    __tablename__ = "reports"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    job_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id"), index=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    owner: Mapped[str | None] = mapped_column(doc="Unset for a registry's version, which every caller may see.")
    record_key: Mapped[str | None] = mapped_column(index=True, doc="Unset where the report proves nothing.")
    file: Mapped[str]
    sha256: Mapped[str | None]
    policy: Mapped[str]
    verdict: Mapped[Verdict] = mapped_column(Text)
    errors: Mapped[int]
    warnings: Mapped[int]
    content: Mapped[bytes] = mapped_column(deferred=True, doc="The report's JSON, compressed with zlib.")


class JobRow(Base):
    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None] = mapped_column(index=True)
    submitter: Mapped[str]
    trigger: Mapped[Trigger] = mapped_column(Text)
    registry_name: Mapped[str | None] = mapped_column("registry")
    model: Mapped[str | None] = mapped_column(index=True)
    version: Mapped[str | None]
    registered_at: Mapped[int | None] = mapped_column(BigInteger, doc="By the registry's clock, in milliseconds.")
    delivery: Mapped[str | None] = mapped_column(unique=True, doc="Makes a repeated delivery run once.")
    claim: Mapped[str | None] = mapped_column(unique=True, doc="Makes a webhook and a catch-up verify a version once.")
    request: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict)
    state: Mapped[JobState] = mapped_column(Text, default="queued", index=True)
    verdict: Mapped[JobVerdict | None] = mapped_column(Text)
    detail: Mapped[str | None]
    obstacle: Mapped[str | None] = mapped_column(doc="Why the job was last put back in the queue.")
    round: Mapped[int] = mapped_column(default=0, doc="How often the job was put back in the queue.")
    strikes: Mapped[int] = mapped_column(default=0, doc="Tries that ended badly and that the job may be to blame for.")

    reports: Mapped[list[ReportRow]] = relationship(lazy="selectin", order_by=ReportRow.file)

    @property
    def owner(self) -> str | None:
        return None if self.registry_name else self.submitter


class HeartbeatRow(Base):
    __tablename__ = "heartbeats"

    worker: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime] = mapped_column(doc="By the database's clock, which all workers share.")
