"""Bytes with random access, wherever they are."""

import io
from typing import IO, Protocol


class ByteSource(Protocol):
    size: int

    def read(self, start: int, length: int) -> bytes:
        """Fewer bytes than asked for only at the end."""


class FileSource:
    def __init__(self, file: IO[bytes], size: int | None = None) -> None:
        self._file = file
        self.size = file.seek(0, io.SEEK_END) if size is None else size

    def read(self, start: int, length: int) -> bytes:
        if start >= self.size:
            return b""
        self._file.seek(start)
        return self._file.read(min(length, self.size - start))

    @property
    def descriptor(self) -> int | None:
        """Of a plain file. A wrapper, such as gzip's, has a descriptor too, but other bytes than are behind it."""
        raw = self._file.raw if isinstance(self._file, io.BufferedReader | io.BufferedRandom) else self._file
        return raw.fileno() if isinstance(raw, io.FileIO) else None


def in_memory(data: bytes) -> ByteSource:
    return FileSource(io.BytesIO(data))


class Window:
    """A run of another source's bytes."""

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
