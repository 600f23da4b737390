"""A check that a request waits for."""

import asyncio
import logging
import threading
from dataclasses import dataclass

from anyio import CapacityLimiter, to_thread
from fastapi import Request
from sqlalchemy.exc import SQLAlchemyError

from pt2check_app.checking.checks import Check
from pt2check_app.checking.runner import Runner, WorkerDiedError
from pt2check_app.monitoring import metrics
from pt2check_app.service import Service
from pt2check_app.storage.reports import report_row
from pt2check_app.web.auth import Caller
from pt2check_schemas.report import Report

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    report: Report
    stored_as: str | None


class Verifier:
    def __init__(self, service: Service, runner: Runner) -> None:
        self._reports, self._runner = service.reports, runner
        # Threads that wait for a worker must not use up those that serve every other route.
        self._threads = CapacityLimiter(service.settings.concurrent_uploads)

    async def verify(self, request: Request, check: Check, caller: Caller) -> Outcome:
        """The body must have been read, so that the next message from the client can only say that it has gone."""
        gone = threading.Event()
        listening = asyncio.ensure_future(request.receive())
        listening.add_done_callback(lambda _: gone.set())
        try:
            return await to_thread.run_sync(self._verify, check, caller, gone, limiter=self._threads)
        finally:
            listening.cancel()

    def _verify(self, check: Check, caller: Caller, gone: threading.Event) -> Outcome:
        try:
            report = self._runner.run(check, gone)
        except WorkerDiedError as error:
            report = error.report
        metrics.count(report)
        if check.thin:
            return Outcome(report, None)
        try:
            return Outcome(report, self._reports.add(report_row(report, caller.name, check.record_key)))
        except SQLAlchemyError:
            # The verdict is as true without its record, and pipelines should not stop for the database.
            log.exception("the report could not be stored")
            return Outcome(report, None)
