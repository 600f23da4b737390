"""Letting the checks that someone waits for go before a process's other work."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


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

    def give_way(self, seconds: float) -> None:
        """Wait until no check is in front, but no longer than this: a server may never be idle."""
        with self._changed:
            self._changed.wait_for(lambda: not self._in_front, seconds)
