"""Bytes with random access, wherever they are."""

import io
import os
import sys
import threading
from typing import IO, Protocol

# The system may cut a far longer read short.
_MOST_AT_ONCE = 1 << 30


class ByteSource(Protocol):
    size: int
    # Of the plain file that holds just these bytes, if there is one.
    descriptor: int | None

    def read(self, start: int, length: int) -> bytes:
        """Fewer bytes than asked for only at the end. Several threads may read at once."""


class FileSource:
    def __init__(self, file: IO[bytes], size: int | None = None) -> None:
        self._file = file
        self._position = threading.Lock()
        self.size = file.seek(0, io.SEEK_END) if size is None else size
        # A wrapper, such as gzip's, has a descriptor too, but other bytes than are behind it.
        raw = file.raw if isinstance(file, io.BufferedReader | io.BufferedRandom) else file
        self.descriptor = raw.fileno() if isinstance(raw, io.FileIO) else None

    def read(self, start: int, length: int) -> bytes:
        length = min(length, self.size - start)
        if length <= 0:
            return b""
        if sys.platform != "win32" and self.descriptor is not None and length <= _MOST_AT_ONCE:
            return os.pread(self.descriptor, length, start)
        with self._position:
            self._file.seek(start)
            return self._file.read(length)


def in_memory(data: bytes) -> ByteSource:
    return FileSource(io.BytesIO(data))


class Window:
    """A run of another source's bytes."""

    descriptor: int | None = None

    def __init__(self, outer: ByteSource, start: int, size: int) -> None:
        self._outer = outer
        self._start = start
        self.size = size

    def read(self, start: int, length: int) -> bytes:
        return self._outer.read(self._start + start, min(length, self.size - start)) if start < self.size else b""


class SourceFile(io.RawIOBase):
    """A source as the file that `zipfile` and `pickletools` want."""

    def __init__(self, source: ByteSource) -> None:
        self._source = source
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._source.size}[whence]
        if position < 0:
            raise OSError("seek before the start")
        self._position = position
        return position

    def read(self, size: int | None = -1) -> bytes:
        data = self._source.read(self._position, self._source.size if size is None or size < 0 else size)
        self._position += len(data)
        return data
