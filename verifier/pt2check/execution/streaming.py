"""Streaming blobs on several threads. Reading, the checksum and NumPy all run without the GIL."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from operator import attrgetter

from pt2check.analysis.context import Progress
from pt2check.limits import MIB
from pt2check.program.findings import UndecidedError
from pt2check.program.model import Blob, ChecksumError

# More would only wait for the memory or the disk.
_MOST_THREADS = 8
# With less, threads lose more to each other than they gain.
_BYTES_FOR_A_THREAD = 32 * MIB
_PROGRESS_SECONDS = 0.1

# Is given a blob, one of its chunks, and where in the blob that starts. One thread gives all of a blob's, in order.
Consumer = Callable[[Blob, memoryview, int], None]


class Streaming:
    def __init__(self, blobs: Collection[Blob], consume: Consumer) -> None:
        # Those that do not match their checksums.
        self.damaged: set[Blob] = set()
        # Why one could not be read, such as a limit. The others still are.
        self.undecided: UndecidedError | None = None
        self._consume = consume
        self._total = sum(blob.size for blob in blobs)
        self._done = 0
        # The largest come first, so that the threads end together.
        self._pending = iter(sorted(blobs, key=attrgetter("size"), reverse=True))
        self._is_stopped = False

    def run(self, cores: int, progress: Progress | None) -> None:
        """The caller's thread reads too, and it alone calls `progress`."""

        def report() -> None:
            if progress:
                progress(self._done, self._total)

        helpers = []
        with ThreadPoolExecutor(_MOST_THREADS) as threads:
            try:
                # A limit on memory or on processes may leave no room for another thread.
                with suppress(RuntimeError):
                    for _ in range(min(cores - 1, _MOST_THREADS - 1, self._total // _BYTES_FOR_A_THREAD)):
                        helpers.append(threads.submit(self._read_pending, lambda: None))
                self._read_pending(report)
                while wait(helpers, _PROGRESS_SECONDS).not_done:
                    report()
            finally:
                # An interrupt must not wait for the rest of the file.
                self._is_stopped = True
        for helper in helpers:
            helper.result()
        self._done = self._total
        report()

    def _read_pending(self, after_each_chunk: Callable[[], None]) -> None:
        for blob in self._pending:
            at = 0
            try:
                for chunk in blob.chunks():
                    if self._is_stopped:
                        return
                    self._consume(blob, memoryview(chunk), at)
                    at += len(chunk)
                    self._done += len(chunk)
                    after_each_chunk()
            except ChecksumError:
                self.damaged.add(blob)
            except UndecidedError as error:
                self.undecided = self.undecided or error
