"""Putting jobs in the queue, in the same transaction that stores them."""

import random

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from pt2check_app.storage.database import Database
from pt2check_app.storage.jobs import change
from pt2check_app.storage.tables import JobRow

APPLICATION = "pt2check"
QUEUE = "jobs"
WORKFLOW = "run_job"
# DBOS runs a workflow only under the version that started it. Ours is one step, whose arguments are a job's id and its
# round, so this stays the same from release to release and a job survives an upgrade.
WORKFLOW_VERSION = "1"
LONGEST_DELAY_SECONDS = 300


class JobQueue:
    def __init__(self, database: Database) -> None:
        DBOS.migrate(database.url)
        self._transaction = database.transaction
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
        )

    def submit(self, job: JobRow) -> str:
        """The id of the stored job: this one, or an earlier one for the same delivery or the same claim."""
        try:
            with self._transaction() as session:
                session.add(job)
                session.flush()
                self._enqueue(session, job, job.round, delay=0)
        except IntegrityError:
            same = JobRow.delivery == job.delivery if job.delivery else JobRow.claim == job.claim
            with self._transaction() as session:
                return session.scalars(select(JobRow.id).where(same)).one()
        return job.id

    def postpone(self, job: JobRow, why: str, strikes: int) -> None:
        """Give up the worker and try again later, after twice as long as the last time."""
        delay = min(2 ** min(job.round, 16), LONGEST_DELAY_SECONDS) * random.uniform(0.75, 1)
        values = {"state": "queued", "obstacle": why, "round": job.round + 1, "strikes": strikes}
        with self._transaction() as session:
            if change(session, job, JobRow.round == job.round, **values):
                self._enqueue(session, job, job.round + 1, delay)

    def _enqueue(self, session: Session, job: JobRow, round: int, delay: float) -> None:
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "queue_name": QUEUE,
            "workflow_id": f"{job.id}.{round}",
            "app_version": WORKFLOW_VERSION,
            # Lower goes first: a backfill of the whole history must not hold up someone who is waiting.
            "priority": 2 if job.trigger == "catch-up" else 1,
        }
        if delay:
            options["delay_seconds"] = delay
        self._client.enqueue_in_transaction(session, options, job.id, round)
