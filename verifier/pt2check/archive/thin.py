"""Thin uploads: only the byte ranges of a file that a static check reads.

A bundle is gzip. Inside are the file's size, then for each range its start, its length and its bytes. The numbers
are unsigned, 64 bits and little-endian, and the ranges ascend and do not touch.
"""

import bisect
import gzip
import io
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from pt2check.archive.sources import ByteSource
from pt2check.errors import UsageError
from pt2check.limits import MIB, LimitError, Limits
from pt2check.program.findings import UndecidedError

_SIZE = struct.Struct("<Q")
_RANGE = struct.Struct("<QQ")


class RecordingSource:
    """Notes which ranges of a source are read."""

    def __init__(self, source: ByteSource) -> None:
        self._source = source
        self._read: list[tuple[int, int]] = []
        self.size = source.size

    def read(self, start: int, length: int) -> bytes:
        data = self._source.read(start, length)
        if data:
            self._read.append((start, start + len(data)))
        return data

    def forget(self, spans: Iterable[tuple[int, int]]) -> None:
        """Leave out of the bundle what was read of these spans, which do not overlap."""
        hidden = sorted(span for span in spans if span[0] < span[1])
        ends = [end for _, end in hidden]
        kept = []
        for start, end in self._read:
            index = bisect.bisect_right(ends, start)
            while index < len(hidden) and hidden[index][0] < end:
                kept.append((start, hidden[index][0]))
                start = hidden[index][1]
                index += 1
            kept.append((start, end))
        self._read = [(start, end) for start, end in kept if start < end]

    def skim(self, start: int, length: int) -> bytes:
        return self._source.read(start, length)

    def write_bundle(self, out: IO[bytes]) -> None:
        merged: list[list[int]] = []
        for start, end in sorted(self._read):
            if merged and start <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], end)
            else:
                merged.append([start, end])
        # Most ranges are a few dozen bytes, and gzip's cost for each write would outweigh them.
        with io.BufferedWriter(gzip.GzipFile("", "wb", compresslevel=3, fileobj=out, mtime=0)) as bundle:
            bundle.write(_SIZE.pack(self.size))
            for start, end in merged:
                bundle.write(_RANGE.pack(start, end - start))
                for at in range(start, end, MIB):
                    bundle.write(self._source.read(at, min(MIB, end - at)))


class SparseSource:
    def __init__(self, size: int, starts: list[int], runs: list[bytes]) -> None:
        self.size = size
        self._starts = starts
        self._runs = runs

    def read(self, start: int, length: int) -> bytes:
        length = min(length, self.size - start)
        if length <= 0:
            return b""
        index = bisect.bisect_right(self._starts, start) - 1
        if index < 0 or start + length > self._starts[index] + len(self._runs[index]):
            why = f"the thin upload lacks bytes {start:,} to {start + length:,}: send the whole file"
            raise UndecidedError("range-not-sent", why)
        offset = start - self._starts[index]
        return self._runs[index][offset : offset + length]

    def skim(self, start: int, length: int) -> bytes:
        data = bytearray(length)
        first = max(bisect.bisect_right(self._starts, start) - 1, 0)
        for index in range(first, bisect.bisect_left(self._starts, start + length)):
            at = self._starts[index] - start
            part = self._runs[index][max(-at, 0) : length - at]
            data[max(at, 0) : max(at, 0) + len(part)] = part
        return bytes(data)


def is_thin(source: ByteSource) -> bool:
    """Whether a source is either end of a thin upload."""
    return isinstance(source, RecordingSource | SparseSource)


def skim(source: ByteSource, start: int, length: int) -> bytes:
    """Bytes to search, which do not enter a bundle. The server gets zeros for all that the client did not then read."""
    if isinstance(source, RecordingSource | SparseSource):
        return source.skim(start, length)
    return source.read(start, length)


class ThinUpload:
    """A stored bundle."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def open(self, limits: Limits) -> SparseSource:
        starts: list[int] = []
        runs: list[bytes] = []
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
                    runs.append(bundle.read(length))
        except (OSError, EOFError, zlib.error, struct.error) as error:
            raise UsageError(f"the body is no thin upload: {error}") from None
        return SparseSource(size, starts, runs)
