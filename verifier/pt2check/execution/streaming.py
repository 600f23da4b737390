"""Streaming blobs on several threads. Reading, the checksum and NumPy all run without the GIL."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, wait
from operator import attrgetter

from pt2check.analysis.context import Progress
from pt2check.limits import MIB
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
        self._consume = consume
        self._total = sum(blob.size for blob in blobs)
        self._done = dict.fromkeys(blobs, 0)
        # The largest come first, so that the threads end together.
        self._pending = iter(sorted(blobs, key=attrgetter("size"), reverse=True))
        self._is_stopped = False

    def run(self, cores: int, progress: Progress | None) -> None:
        """`progress` is called in the caller's own thread."""
        count = min(cores, _MOST_THREADS, 1 + self._total // _BYTES_FOR_A_THREAD)
        with ThreadPoolExecutor(count) as threads:
            try:
                readers = [threads.submit(self._read_pending) for _ in range(count)]
                while wait(readers, _PROGRESS_SECONDS).not_done:
                    if progress:
                        progress(sum(self._done.values()), self._total)
            finally:
                # An interrupt must not wait for the rest of the file.
                self._is_stopped = True
        for reader in readers:
            reader.result()
        if progress:
            progress(self._total, self._total)

    def _read_pending(self) -> None:
        for blob in self._pending:
            try:
                for chunk in blob.chunks():
                    if self._is_stopped:
                        return
                    self._consume(blob, memoryview(chunk), self._done[blob])
                    self._done[blob] += len(chunk)
            except ChecksumError:
                self.damaged.add(blob)
