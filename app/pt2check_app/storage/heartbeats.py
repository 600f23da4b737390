"""Which workers are alive."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import delete, func, select

from pt2check_app.storage.database import Database
from pt2check_app.storage.tables import HeartbeatRow, UtcTime

BEAT_SECONDS = 2
DEAD_AFTER = timedelta(seconds=15)


class Heartbeats:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def beat(self, worker: str) -> None:
        with self._transaction() as session:
            session.merge(HeartbeatRow(worker=worker, seen_at=func.now()))

    def alive(self) -> set[str]:
        with self._transaction() as session:
            beats = session.execute(select(HeartbeatRow.worker, HeartbeatRow.seen_at, func.now(type_=UtcTime))).all()
        alive = {worker for worker, seen_at, now in beats if abs(now - seen_at) < DEAD_AFTER}
        self.forget([worker for worker, _, _ in beats if worker not in alive])
        return alive

    def forget(self, workers: Collection[str]) -> None:
        if workers:
            with self._transaction() as session:
                session.execute(delete(HeartbeatRow).where(HeartbeatRow.worker.in_(workers)))
