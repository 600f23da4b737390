"""Checks that go wrong inside their worker."""

import faulthandler
import gc
import signal
import time

from pt2check_app.cli.batch import LocalCheck


class Crashing(LocalCheck):
    def run(self, limits, progress=None):
        faulthandler.disable()
        signal.raise_signal(signal.SIGSEGV)


class Endless(LocalCheck):
    def run(self, limits, progress=None):
        while True:
            progress(1, 1)
            time.sleep(0.01)


class Greedy(LocalCheck):
    def run(self, limits, progress=None):
        return bytearray(limits.memory_bytes)


class Telling(LocalCheck):
    def run(self, limits, progress=None):
        if progress:
            progress(1, 2)
            progress(2, 2)
        return self.unfinished("told", f"collecting: {gc.isenabled()}")
