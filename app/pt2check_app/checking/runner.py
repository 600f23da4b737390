"""Worker processes that run checks. One that dies or hangs costs only its own check, and is replaced.

Each worker has a pipe of its own. The pools of `concurrent.futures` and pebble share a channel and its locks between
workers, and break for good when an idle worker is killed.
"""

import logging
import multiprocessing
import threading
import time
from contextlib import suppress
from queue import Empty, Queue

from pt2check.errors import UsageError
from pt2check.limits import LimitError, Limits
from pt2check_app.checking.checks import Check
from pt2check_app.checking.process import OUT_OF_MEMORY, serve_checks
from pt2check_app.monitoring import metrics
from pt2check_schemas.report import Report

log = logging.getLogger(__name__)

START_SECONDS = 300
POLL_SECONDS = 0.2
LOOK_UP_SECONDS = 5


class AbandonedError(Exception):
    """The caller has gone, or the service is stopping."""


class WorkerDiedError(Exception):
    def __init__(self, report: Report, why: str) -> None:
        super().__init__(why)
        self.report = report


class _Worker:
    def __init__(self, limits: Limits, stopping: threading.Event, *, warm: bool) -> None:
        self._limits, self._stopping, self._warm = limits, stopping, warm
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=serve_checks, args=(theirs, self._limits, self._warm))
        self._process.start()
        theirs.close()
        self._ready = False

    def stop(self) -> int | None:
        self._process.kill()
        self._process.join()
        self._connection.close()
        return self._process.exitcode

    def _replace(self) -> int | None:
        status = self.stop()
        log.warning("replacing a worker process", extra={"pid": self._process.pid, "exit_status": status})
        metrics.WORKERS_REPLACED.inc()
        if not self._stopping.is_set():
            self._start()
        return status

    def _receive(self, seconds: float, abandoned: threading.Event) -> object:
        deadline = time.monotonic() + seconds
        while not self._connection.poll(POLL_SECONDS):
            if abandoned.is_set() or self._stopping.is_set():
                raise AbandonedError
            if time.monotonic() > deadline:
                raise TimeoutError
        return self._connection.recv()

    def run(self, check: Check, abandoned: threading.Event) -> Report:
        if abandoned.is_set() or self._stopping.is_set():
            raise AbandonedError
        if not self._process.is_alive():
            self._replace()
        try:
            if not self._ready:
                self._receive(START_SECONDS, abandoned)
                self._ready = True
            with metrics.CHECK_SECONDS.labels("deep" if check.terms.plan.deep else "static").time():
                self._connection.send(check)
                answer = self._receive(self._limits.seconds, abandoned)
        except AbandonedError:
            self._replace()
            raise
        except TimeoutError:
            self._replace()
            return check.unfinished("time-limit", str(LimitError(self._limits, "seconds", "the check's time")))
        except (EOFError, OSError):
            # The pipe can close a moment before the process has an exit status of its own.
            self._process.join(POLL_SECONDS)
            if (status := self._replace()) == OUT_OF_MEMORY:
                why = str(LimitError(self._limits, "memory_bytes", "the check's memory"))
                return check.unfinished("out-of-memory", why)
            why = f"the worker process that checked {check.file.name} died with exit status {status}"
            raise WorkerDiedError(check.unfinished("worker-died", why), why) from None
        if isinstance(answer, UsageError):
            raise answer
        assert isinstance(answer, str)
        return Report.model_validate_json(answer)


class Runner:
    """Deep checks have workers of their own, which import torch at start, so that static checks never wait for it."""

    def __init__(self, limits: Limits, workers: int, deep_workers: int) -> None:
        self._stopping = threading.Event()
        self._limits = limits
        self._pools: list[tuple[Queue[_Worker], int]] = []
        self._static = self._pool(workers, warm=False)
        self._deep = self._pool(deep_workers, warm=True) if deep_workers else self._static

    def _pool(self, size: int, *, warm: bool) -> Queue[_Worker]:
        idle: Queue[_Worker] = Queue()
        for _ in range(size):
            idle.put(_Worker(self._limits, self._stopping, warm=warm))
        self._pools.append((idle, size))
        return idle

    def run(self, check: Check, abandoned: threading.Event | None = None) -> Report:
        """Wait for a worker and for its report. Setting `abandoned` ends the check."""
        abandoned = abandoned or threading.Event()
        idle = self._deep if check.terms.plan.deep else self._static
        worker = self._take(idle, abandoned)
        try:
            with metrics.CHECKS_RUNNING.track_inprogress():
                return worker.run(check, abandoned)
        finally:
            idle.put(worker)

    def _take(self, idle: Queue[_Worker], abandoned: threading.Event) -> _Worker:
        with metrics.CHECKS_WAITING.track_inprogress():
            while not (abandoned.is_set() or self._stopping.is_set()):
                # A waiter that looks up goes to the back of the line, so it does so rarely.
                with suppress(Empty):
                    return idle.get(timeout=LOOK_UP_SECONDS)
        raise AbandonedError

    def close(self) -> None:
        self._stopping.set()
        for idle, size in self._pools:
            for worker in [idle.get() for _ in range(size)]:
                worker.stop()
                idle.put(worker)
