"""What runs inside a worker process: one check after another, under the memory limit."""

import logging
import os
import resource
import signal
import threading
from multiprocessing import parent_process
from multiprocessing.connection import Connection

from pt2check.errors import UsageError
from pt2check.execution import warm_up
from pt2check.limits import Limits
from pt2check_app.checking.checks import Check
from pt2check_app.monitoring.logs import configure_logging

log = logging.getLogger(__name__)

OUT_OF_MEMORY = 12


def serve_checks(connection: Connection, limits: Limits, warm: bool) -> None:
    """Send None when ready, then answer each check with its report as JSON, or with a `UsageError`."""
    # A terminal or a service manager signals the whole group, and the checks in flight must still finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    configure_logging()
    if warm:
        warm_up()
    # Unlike RLIMIT_AS, this leaves out mapped files and torch's gigabytes of libraries.
    _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    allowed = limits.memory_bytes if ceiling == resource.RLIM_INFINITY else min(limits.memory_bytes, ceiling)
    resource.setrlimit(resource.RLIMIT_DATA, (allowed, ceiling))
    try:
        connection.send(None)
        while True:
            connection.send(_answer(connection.recv(), limits))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except (EOFError, ConnectionError):
        return


def _answer(check: Check, limits: Limits) -> str | UsageError:
    try:
        return check.run(limits).model_dump_json()
    except UsageError as error:
        return UsageError(str(error))
    except MemoryError:
        raise
    except Exception as error:
        log.exception("a check failed", extra={"sha256": check.file.sha256})
        why = f"pt2check itself failed with {type(error).__name__}; the server's log has the cause"
        return check.unfinished("internal-error", why).model_dump_json()


def _end_with_parent() -> None:
    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
