"""Keeping a process's workers free for the checks that someone waits for."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# A server that is never idle must still finish its rechecks.
LONGEST_WAIT_SECONDS = 0.5


class Precedence:
    def __init__(self) -> None:
        self._in_front = 0
        self._changed = threading.Condition()

    @contextmanager
    def in_front(self) -> Iterator[None]:
        with self._changed:
            self._in_front += 1
        try:
            yield
        finally:
            with self._changed:
                self._in_front -= 1
                if not self._in_front:
                    self._changed.notify_all()

    def give_way(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._in_front, LONGEST_WAIT_SECONDS)
