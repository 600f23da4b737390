"""Worker processes that run checks. One that dies or hangs costs only its own check, and is replaced.

Each worker has a pipe of its own. The usual pools, such as that of `concurrent.futures`, share a channel and its locks
between workers, and break for good when an idle worker is killed.
"""

import logging
import multiprocessing
import pickle
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, Queue

from pt2check.errors import UsageError
from pt2check.face.checks import Progress
from pt2check.limits import LimitError, Limits, variable
from pt2check_app.checking.process import OUT_OF_MEMORY, serve_checks
from pt2check_app.checking.tasks import Task
from pt2check_app.monitoring import metrics
from pt2check_schemas.report import Report

log = logging.getLogger(__name__)

START_SECONDS = 300
POLL_SECONDS = 0.2
LOOK_UP_SECONDS = 5


class AbandonedError(Exception):
    """The caller has gone, or the pool is closing."""


class WorkerDiedError(Exception):
    def __init__(self, report: Report, why: str) -> None:
        super().__init__(why)
        self.report = report


@dataclass(frozen=True)
class WorkerSetup:
    limits: Limits
    # Import torch before the first check.
    warm: bool = False
    # The first thing that a new worker calls.
    prepare: Callable[[], None] | None = None
    stopping: threading.Event = field(default_factory=threading.Event)


class _Worker:
    def __init__(self, setup: WorkerSetup, *, fork: bool) -> None:
        self._setup, self._limits, self._stopping = setup, setup.limits, setup.stopping
        self._start(fork=fork)

    def _start(self, *, fork: bool) -> None:
        context = multiprocessing.get_context("fork") if fork else multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        arguments = (theirs, self._limits, self._setup.warm, self._setup.prepare)
        self._process = context.Process(target=serve_checks, args=arguments)
        self._process.start()
        theirs.close()
        self.limits_memory: bool | None = None

    def stop(self) -> int | None:
        self._process.kill()
        self._process.join()
        self._connection.close()
        return self._process.exitcode

    def _replace(self) -> int | None:
        status = self.stop()
        log.info("replacing a worker process", extra={"pid": self._process.pid, "exit_status": status})
        metrics.WORKERS_REPLACED.inc()
        if not self._stopping.is_set():
            self._start(fork=False)
        return status

    def _receive(self, seconds: float, abandoned: threading.Event, progress: Progress | None = None) -> object:
        deadline = time.monotonic() + seconds
        while True:
            if self._connection.poll(POLL_SECONDS):
                message = self._connection.recv()
                if not isinstance(message, tuple):
                    return message
                if progress:
                    progress(*message)
            if abandoned.is_set() or self._stopping.is_set():
                raise AbandonedError
            if time.monotonic() > deadline:
                raise TimeoutError

    def wait_until_ready(self, abandoned: threading.Event) -> None:
        if self.limits_memory is None:
            self.limits_memory = bool(self._receive(START_SECONDS, abandoned))

    def run(self, task: Task, pickled: bytes, abandoned: threading.Event, progress: Progress | None) -> Report | str:
        """The worker's own report comes as JSON."""
        if abandoned.is_set() or self._stopping.is_set():
            raise AbandonedError
        if not self._process.is_alive():
            self._replace()
        try:
            self.wait_until_ready(abandoned)
            with metrics.CHECK_SECONDS.labels("deep" if task.plan.deep else "static").time():
                self._connection.send_bytes(pickled)
                answer = self._receive(self._limits.seconds, abandoned, progress)
        except TimeoutError:
            self._replace()
            return task.unfinished("time-limit", str(LimitError(self._limits, "seconds", "the check's time")))
        except (EOFError, OSError):
            # The pipe can close a moment before the process has an exit status of its own.
            self._process.join(POLL_SECONDS)
            if (status := self._replace()) == OUT_OF_MEMORY:
                why = str(LimitError(self._limits, "memory_bytes", "the check's memory"))
                return task.unfinished("out-of-memory", why)
            why = f"the worker process that checked {task.name} died with {_cause(status)}"
            raise WorkerDiedError(task.unfinished("worker-died", why), why) from None
        except BaseException:
            # Otherwise the next task would get this one's answer.
            self._replace()
            raise
        if isinstance(answer, UsageError):
            raise answer
        assert isinstance(answer, str)
        return answer


def _cause(status: int | None) -> str:
    if status and status < 0:
        return f"exit status {status} ({signal.strsignal(-status)})"
    return f"exit status {status}"


class Pool:
    """With `fork`, the first workers need not import anything. That is safe only in a process with one thread."""

    def __init__(self, size: int, setup: WorkerSetup, *, fork: bool = False) -> None:
        self._stopping = setup.stopping
        self._workers = [_Worker(setup, fork=fork) for _ in range(size)]
        self._idle: Queue[_Worker] = Queue()
        for worker in self._workers:
            self._idle.put(worker)

    def wait_until_ready(self) -> None:
        """Before the first task: raise `UsageError` if workers cannot start on this machine."""
        try:
            for worker in self._workers:
                worker.wait_until_ready(self._stopping)
        except (EOFError, OSError):
            raise UsageError("a worker process could not start, so no file could be checked; see above") from None
        if not all(worker.limits_memory for worker in self._workers):
            log.warning("this system cannot limit a worker's memory, so %s has no effect", variable("memory_bytes"))

    def run(self, task: Task, abandoned: threading.Event | None = None, progress: Progress | None = None) -> Report:
        """Wait for a worker and for its report. Setting `abandoned` ends the check."""
        abandoned = abandoned or threading.Event()
        # The worker would be idle while the task is pickled and the report is parsed, so it is not held for those.
        pickled = pickle.dumps(task)
        worker = self._take(abandoned)
        try:
            with metrics.CHECKS_RUNNING.track_inprogress():
                answer = worker.run(task, pickled, abandoned, progress)
        finally:
            self._idle.put(worker)
        return Report.model_validate_json(answer) if isinstance(answer, str) else answer

    def _take(self, abandoned: threading.Event) -> _Worker:
        with metrics.CHECKS_WAITING.track_inprogress():
            while not (abandoned.is_set() or self._stopping.is_set()):
                # A waiter that looks up goes to the back of the line, so it does so rarely.
                with suppress(Empty):
                    return self._idle.get(timeout=LOOK_UP_SECONDS)
        raise AbandonedError

    def close(self) -> None:
        self._stopping.set()
        for worker in [self._idle.get() for _ in self._workers]:
            worker.stop()
            self._idle.put(worker)
