"""Thin uploads: only the byte ranges of a file that a static check reads.

A bundle is gzip. Inside are the file's size, then for each range its start, its length and its bytes. The numbers
are unsigned, 64 bits and little-endian, and the ranges ascend and do not touch.
"""

import bisect
import gzip
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from zlib_ng import zlib_ng

from pt2check.archive.sources import ByteSource
from pt2check.archive.spans import Span, joined
from pt2check.errors import UsageError
from pt2check.limits import LimitError, Limits
from pt2check.program.findings import UndecidedError

RANGE_NOT_SENT = "range-not-sent"

_SIZE = struct.Struct("<Q")
_RANGE = struct.Struct("<QQ")
_AS_GZIP = 16 + zlib.MAX_WBITS


class RecordingSource:
    """Notes which ranges of a source are read. If it is `thin`, a reader takes no more than a bundle may hold."""

    def __init__(self, source: ByteSource, *, thin: bool) -> None:
        self._source = source
        self.thin = thin
        self.reads: list[Span] = []
        self.size = source.size
        self.descriptor = source.descriptor

    def read(self, start: int, length: int) -> bytes:
        data = self._source.read(start, length)
        if data:
            self.reads.append((start, start + len(data)))
        return data

    def skim(self, start: int, length: int) -> bytes:
        return skim(self._source, start, length)


class SparseSource:
    """The ranges of a bundle."""

    descriptor: int | None = None

    def __init__(self, size: int, starts: list[int], runs: list[bytearray], *, stored: bool = False) -> None:
        self.size = size
        self.stored = stored
        self._starts = starts
        self._runs = runs

    @classmethod
    def copy_of(cls, source: ByteSource, spans: Iterable[Span]) -> "SparseSource":
        apart = joined(spans)
        runs = [bytearray(source.read(start, end - start)) for start, end in apart]
        return cls(source.size, [start for start, _ in apart], runs)

    def read(self, start: int, length: int) -> bytes:
        length = min(length, self.size - start)
        if length <= 0:
            return b""
        index = bisect.bisect_right(self._starts, start) - 1
        if index < 0 or start + length > self._starts[index] + len(self._runs[index]):
            why = f"the thin upload lacks bytes {start:,} to {start + length:,}: send the whole file"
            raise UndecidedError(RANGE_NOT_SENT, why)
        offset = start - self._starts[index]
        return bytes(memoryview(self._runs[index])[offset : offset + length])

    def skim(self, start: int, length: int) -> bytes:
        data = bytearray(length)
        for at, part in self.parts((start, start + length)):
            data[at - start : at - start + len(part)] = part
        return bytes(data)

    def parts(self, span: Span) -> Iterator[tuple[int, memoryview]]:
        """What it holds of a span: where each part starts, and its bytes, which can be overwritten."""
        start, end = span
        first = max(bisect.bisect_right(self._starts, start) - 1, 0)
        for index in range(first, bisect.bisect_left(self._starts, end)):
            at = self._starts[index]
            if part := memoryview(self._runs[index])[max(start - at, 0) : end - at]:
                yield max(start, at), part

    def write(self, out: IO[bytes]) -> None:
        gzipping = zlib_ng.compressobj(level=3, wbits=_AS_GZIP)
        out.write(gzipping.compress(_SIZE.pack(self.size)))
        for start, run in zip(self._starts, self._runs, strict=True):
            out.write(gzipping.compress(_RANGE.pack(start, len(run))) + gzipping.compress(run))
        out.write(gzipping.flush())


def is_stored(source: object) -> bool:
    """Whether a source is a bundle that a server kept, of a file that it has checked before."""
    return isinstance(source, SparseSource | ThinUpload) and source.stored


def is_thin(source: ByteSource) -> bool:
    """Whether a source is either end of a thin upload."""
    return source.thin if isinstance(source, RecordingSource) else isinstance(source, SparseSource)


def skim(source: ByteSource, start: int, length: int) -> bytes:
    """Bytes to search, which do not enter a bundle. The server gets zeros for all that the client did not then read."""
    if isinstance(source, RecordingSource | SparseSource):
        return source.skim(start, length)
    return source.read(start, length)


class ThinUpload:
    """A bundle on disk: one that a client sent or, if `stored`, one that a server kept for rechecks."""

    def __init__(self, path: Path, *, stored: bool = False) -> None:
        self.path = path
        self.stored = stored

    def open(self, limits: Limits) -> SparseSource:
        starts: list[int] = []
        runs: list[bytearray] = []
        end, total = -1, 0
        try:
            with gzip.open(self.path) as bundle:
                (size,) = _SIZE.unpack(bundle.read(_SIZE.size))
                while header := bundle.read(_RANGE.size):
                    start, length = _RANGE.unpack(header)
                    if start <= end or start + length > size or not length or size >> 62:
                        raise UsageError("the ranges of the thin upload are out of order, or outside the file")
                    end, total = start + length, total + length + _RANGE.size
                    if total > limits.inflated_bytes:
                        raise LimitError(limits, "inflated_bytes", "the inflated size of the thin upload")
                    starts.append(start)
                    runs.append(bytearray(bundle.read(length)))
        except (OSError, EOFError, zlib.error, struct.error) as error:
            raise UsageError(f"the body is no thin upload: {error}") from None
        return SparseSource(size, starts, runs, stored=self.stored)
