"""What runs inside a worker process: one check after another, under the memory limit."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing import parent_process
from multiprocessing.connection import Connection

from pt2check.errors import UsageError
from pt2check.face.checks import Process, Progress, warm_up
from pt2check.limits import Limits
from pt2check_app.checking.tasks import Task, without_garbage_collection

log = logging.getLogger(__name__)

OUT_OF_MEMORY = 12
PROGRESS_SECONDS = 0.1


def serve_checks(connection: Connection, limits: Limits, warm: bool, prepare: Callable[[], None] | None) -> None:
    """When ready, send whether memory is limited. Then answer each task.

    The answer is any number of `(done, total)` pairs, and then the report as JSON or a `UsageError`.
    """
    # A terminal or a service manager signals the whole group, and the checks in flight must still finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    Process.is_expendable = True
    if prepare:
        prepare()
    _print_to_standard_error()
    with without_garbage_collection():
        if warm:
            warm_up()
        # The libraries live to the end, and each full collection would walk them all.
        gc.freeze()
    try:
        connection.send(_limit_memory(limits.memory_bytes))
        while True:
            connection.send(_answer(connection.recv(), limits, _progress_through(connection)))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except (EOFError, ConnectionError):
        return


def _print_to_standard_error() -> None:
    """Standard output carries the report, so what a plug-in or a library prints must not get there."""
    # The number of a stream that was closed from the start may now be that of another file.
    if sys.__stdout__:
        os.dup2(sys.__stderr__.fileno() if sys.__stderr__ else os.open(os.devnull, os.O_WRONLY), 1)
    sys.stdout = sys.stderr


def _limit_memory(size: int) -> bool:
    """Windows has no such limit, and macOS refuses it."""
    if sys.platform == "win32":
        return False
    import resource

    # Unlike RLIMIT_AS, this leaves out mapped files and torch's gigabytes of libraries.
    _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    allowed = size if ceiling == resource.RLIM_INFINITY else min(size, ceiling)
    try:
        resource.setrlimit(resource.RLIMIT_DATA, (allowed, ceiling))
    except (ValueError, OSError):
        return False
    return True


def _progress_through(connection: Connection) -> Progress:
    due = 0.0

    def send(done: int, total: int) -> None:
        nonlocal due
        if done == total or time.monotonic() >= due:
            connection.send((done, total))
            due = time.monotonic() + PROGRESS_SECONDS

    return send


def _answer(task: Task, limits: Limits, progress: Progress) -> str | UsageError:
    try:
        with without_garbage_collection():
            return task.run(limits, progress).model_dump_json()
    except UsageError as error:
        return UsageError(str(error))
    except MemoryError:
        raise
    except Exception as error:
        log.exception("a check failed", extra={"file": task.name})
        why = f"pt2check itself failed with {type(error).__name__}; its log has the cause"
        return task.unfinished("internal-error", why).model_dump_json()


def _end_with_parent() -> None:
    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
