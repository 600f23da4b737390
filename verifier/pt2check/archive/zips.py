"""A zip that every reader reads the same way.

torch reads with miniz, which ignores letter case and checksums, trusts the recorded offsets and the recorded
number of members, and keeps a NUL in a name. Python's `zipfile` does the opposite each time. We accept a zip only if:

- its members start at the first byte, do not overlap, and are as many as the end record says;
- each name is unique without regard to case, holds no NUL, and is the same in both of its headers.
"""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import IO, cast

from msgspec import Struct
from zlib_ng import zlib_ng

from pt2check.archive.sources import ByteSource, FileSource, SourceFile, Window, in_memory
from pt2check.limits import MIB, LimitError, Limits
from pt2check.program import read_rules
from pt2check.program.findings import UndecidedError, UnreadableError, quote
from pt2check.program.model import ChecksumError

MAGIC = b"PK\x03\x04"
COPY_AGAIN = "copy or download the file again, and compare its size and hash with the original's"
SAVE_AGAIN = "save the program again with `torch.export.save`, and do not edit the archive afterwards"

_LOCAL = struct.Struct("<4s22xHH")
_END = struct.Struct("<4s6xHII2x")
_END_64 = struct.Struct("<4s28xQQQ4s4xQ4x")
_LONGEST_COMMENT = 0xFFFF
_ROOM_FOR_AN_ENTRY = 4096
_ENCRYPTED, _UTF8 = 0x1, 0x800
# Small enough to stay in the processor's cache between the checksum and the scan.
_CHUNK = MIB
_INFLATE_IN_MEMORY = 32 * MIB
# A CRC starts from this, and is inverted with it at the end.
_CRC_MASK = 0xFFFFFFFF
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError, struct.error)


class Member(Struct, eq=False, gc=False):
    """One file in a zip."""

    name: str
    size: int
    # Where its bytes begin.
    start: int
    _info: zipfile.ZipInfo
    _archive: "_Container"

    @property
    def stored(self) -> bool:
        return self._info.compress_type == zipfile.ZIP_STORED

    @property
    def checksum(self) -> int:
        """The CRC that the zip's directory states."""
        return self._info.CRC

    @property
    def descriptor(self) -> int | None:
        """The open file in which its bytes lie as they are, from `start`, so that they can be mapped."""
        return self._archive.source.descriptor if self.stored else None

    @property
    def span(self) -> tuple[int, int]:
        """Where its bytes begin and end in the zip."""
        return self.start, self.start + self._info.compress_size

    @property
    def directory(self) -> tuple[int, int]:
        """Where its zip's directory begins, and where the end record behind that ends."""
        return self._archive.directory

    def read(self, *, checksum: bool = True) -> bytes:
        """All of its bytes. `torch.save` can be told to write no checksums, so those of its zips mean nothing."""
        limits = self._archive.limits
        if self.size > limits.inflated_bytes:
            raise LimitError(limits, "inflated_bytes", f"the size of {quote(self.name)}, {self.size:,} bytes,")
        if not self.stored:
            with self._inflating() as file:
                data = file.read(self.size)
        else:
            data = self._archive.source.read(self.start, self.size)
        if len(data) != self.size or (checksum and zlib_ng.crc32(data) != self._info.CRC):
            raise self._damaged()
        return data

    @contextmanager
    def open(self) -> Iterator[ByteSource]:
        """Its bytes with random access, without reading them all where that can be avoided."""
        if self.stored:
            yield Window(self._archive.source, self.start, self.size)
        elif self.size <= _INFLATE_IN_MEMORY:
            yield in_memory(self.read())
        else:
            with self._inflating() as file:
                yield FileSource(file, self.size)

    def has_nonzero_byte(self) -> bool:
        """By the checksum, which a thin upload has too. It is 0 where the writer was told to compute none."""
        of_zeros = zlib_ng.crc32_combine(_CRC_MASK, _CRC_MASK, self.size)
        return self.checksum not in (0, of_zeros)

    def chunks(self) -> Iterator[bytes]:
        crc = 0
        try:
            with self.open() as source:
                for start in range(0, self.size, _CHUNK):
                    chunk = source.read(start, _CHUNK)
                    crc = zlib_ng.crc32(chunk, crc)
                    yield chunk
        except UnreadableError:
            raise ChecksumError from None
        if crc != self._info.CRC:
            raise ChecksumError

    @contextmanager
    def _inflating(self) -> Iterator[IO[bytes]]:
        try:
            with self._archive.file.open(self._info) as file:
                yield file
        except _ZIP_ERRORS:
            raise self._damaged() from None

    def _damaged(self) -> UnreadableError:
        message = f"the bytes of {quote(self.name)} do not match their checksum"
        return UnreadableError(read_rules.DAMAGED, message, COPY_AGAIN, self.name)


class _Container:
    def __init__(self, source: ByteSource, directory: tuple[int, int], limits: Limits) -> None:
        self.source = source
        self.directory = directory
        self.limits = limits
        try:
            self.file = zipfile.ZipFile(cast(IO[bytes], SourceFile(source)))
        except _ZIP_ERRORS as error:
            raise UnreadableError(read_rules.DAMAGED, f"the zip's directory is damaged: {error}", COPY_AGAIN) from None


def read_zip(source: ByteSource, limits: Limits) -> dict[str, Member]:
    """The members by name, in the directory's order."""
    count, directory = _read_end(source, limits)
    container = _Container(source, directory, limits)
    infos = container.file.infolist()
    if len(infos) != count:
        raise _ambiguous(f"the zip's end record counts {count} members, but its directory lists {len(infos)}")
    if sum(info.file_size for info in infos if info.compress_type) > limits.inflated_weight_bytes:
        raise LimitError(limits, "inflated_weight_bytes", "the inflated size of all members")

    members: dict[zipfile.ZipInfo, Member] = {}
    folded: dict[bytes, str] = {}
    end = 0
    for info in sorted(infos, key=attrgetter("header_offset")):
        raw_name = info.orig_filename.encode("utf-8" if info.flag_bits & _UTF8 else "cp437")
        name = raw_name.decode("utf-8", "replace")
        if "\0" in name:
            raise _ambiguous(f"the name {quote(repr(name))} holds a NUL, at which some readers cut it", name)
        if (twin := folded.get(raw_name.lower())) is not None:
            both = (
                f"are named {quote(name)}" if twin == name else f"{quote(twin)} and {quote(name)} differ only in case"
            )
            raise _ambiguous(f"two members {both}", name)
        folded[raw_name.lower()] = name
        if info.header_offset < end:
            raise _ambiguous(f"{quote(name)} overlaps the member before it", name)
        if info.header_offset > 0 and not members:
            raise _ambiguous(f"{info.header_offset:,} bytes come before the zip's first member")
        start = _data_start(source, info, raw_name, name)
        end = start + info.compress_size
        members[info] = Member(name, info.file_size, start, info, container)
    if end > directory[0]:
        raise _ambiguous("the last member overlaps the zip's directory")
    return {members[info].name: members[info] for info in infos}


def _read_end(source: ByteSource, limits: Limits) -> tuple[int, tuple[int, int]]:
    """The number of members, and the span of the directory with the end record, as torch would take them."""
    for length in (_END.size + _END_64.size, _END.size + _END_64.size + _LONGEST_COMMENT):
        tail_start = max(source.size - length, 0)
        tail = source.read(tail_start, length)
        at = tail.rfind(b"PK\x05\x06", 0, max(len(tail) - _END.size + 4, 0))
        if at >= min(_END_64.size, tail_start):
            break
    if at < 0:
        message = (
            f"the file is cut off: it starts as a zip, but after {source.size:,} bytes it has no central directory"
        )
        raise UnreadableError(read_rules.DAMAGED, message, COPY_AGAIN)
    _, count, size, start = _END.unpack_from(tail, at)
    directory_end = tail_start + at
    if at >= _END_64.size and tail.startswith(b"PK\x06\x07", at - 20):
        magic, count, size, start, _, located = _END_64.unpack_from(tail, at - _END_64.size)
        directory_end -= _END_64.size
        if magic != b"PK\x06\x06" or located != directory_end:
            raise _ambiguous("the zip64 end record is not where the zip says, as when data is put before a zip")
    if start + size < directory_end:
        raise _ambiguous(f"{directory_end - start - size:,} bytes of other data come before the zip")
    if start + size > directory_end:
        raise UnreadableError(read_rules.DAMAGED, "the zip is shorter than its end record says", COPY_AGAIN)
    if count > limits.members:
        raise LimitError(limits, "members", f"the number of members, {count:,},")
    if size > (count + 16) * _ROOM_FOR_AN_ENTRY:
        raise _ambiguous(f"the zip's directory is far too large for the {count} members that it counts")
    return count, (start, tail_start + at + _END.size)


def _data_start(source: ByteSource, info: zipfile.ZipInfo, raw_name: bytes, name: str) -> int:
    if info.flag_bits & _ENCRYPTED:
        raise UnreadableError(read_rules.DAMAGED, f"{quote(name)} is encrypted", "zip it without a password", name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UndecidedError("compression", f"{quote(name)} is neither stored nor deflated, as torch 2.8 on requires")
    header = source.read(info.header_offset, _LOCAL.size + len(raw_name))
    if len(header) < _LOCAL.size or not header.startswith(MAGIC):
        raise UnreadableError(
            read_rules.DAMAGED, f"{quote(name)} is not where the zip's directory says", COPY_AGAIN, name
        )
    _, name_length, extra_length = _LOCAL.unpack_from(header)
    if name_length != len(raw_name) or header[_LOCAL.size :] != raw_name:
        raise _ambiguous(f"{quote(name)} has another name in its own header", name)
    if info.compress_type == zipfile.ZIP_STORED and info.compress_size != info.file_size:
        raise _ambiguous(f"{quote(name)} is not compressed, yet has two different sizes", name)
    return int(info.header_offset + _LOCAL.size + name_length + extra_length)


def _ambiguous(cause: str, member: str | None = None) -> UnreadableError:
    return UnreadableError(
        read_rules.AMBIGUOUS, f"{cause}, so two zip readers can see different files", SAVE_AGAIN, member
    )
