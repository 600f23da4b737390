"""The bundle that a server stores for rechecks.

It starts as the ranges that a static check reads. The content of every member that is not known to be a description
is left out. What must be there for the file to be read, but says nothing that a recheck needs, is overwritten: the
names of people in paths, the values of Python attributes, comments, and all that lies around a zip's end record.
"""

import io
import re
import struct
from contextlib import suppress
from functools import cache

from zlib_ng import zlib_ng

from pt2check.archive.attributes import without_attributes
from pt2check.archive.pickles import PickleError
from pt2check.archive.sources import ByteSource, Window
from pt2check.archive.spans import Span, joined, without
from pt2check.archive.thin import SparseSource
from pt2check.archive.zips import Member, read_zip
from pt2check.limits import Limits
from pt2check.program.findings import Log, UndecidedError, UnreadableError
from pt2check.program.homes import without_people
from pt2check.program.model import Program
from pt2check.program.samples import MismatchError, flatten
from pt2check.program.treespec import Tree
from pt2check.readers.files import Package, read_recording

_MARKERS = ("version", ".data/version", "archive_format", "archive_version", "byteorder")
# A pickle that calls one of these has an array's bytes among its own.
_INLINE_ARRAYS = ("numpy", "torch.storage._load_from_bytes", "array.")
# The other strings of a program are compared with its samples' and with each other.
_FREE_TEXT = re.compile(rb'"(?:stack_trace|custom)"\s*:\s*"(?:[^"\\]++|\\.)*+"')
# An entry of a zip's directory: its checksum, and the lengths of its name, its extra field and its comment.
_ENTRY = struct.Struct("<16xI8xHHH12x")
_CHECKSUM_AT = 16


def weightless_bundle(package: Package, limits: Limits) -> bytes | None:
    """Of a package whose reads were recorded. None if its file has no program that can be told from its data."""
    if package.source and package.compiled and not package.thin:
        # The readers of compiled code take more of a whole file than a bundle may hold.
        package = read_recording(package.source, limits, Log(), thin=True)
    if not (package.programs or package.compiled) or any(map(_describes_itself_with_data, package.programs)):
        return None
    assert package.source
    assert package.reads
    bundle = io.BytesIO()
    _Keeper(package, package.source, limits).keep(package.reads).write(bundle)
    return bundle.getvalue()


def _describes_itself_with_data(program: Program) -> bool:
    # ExecuTorch writes a delegate's weights into the program's JSON.
    return bool(program.backends) or any(found.name.startswith(_INLINE_ARRAYS) for found in program.imports)


class _Keeper:
    def __init__(self, package: Package, source: ByteSource, limits: Limits) -> None:
        self._package = package
        self._source = source
        self._limits = limits
        self._inputs = {repr(leaf) for program in package.programs for leaf in _scalar_samples(program)}
        self._left_out: list[Span] = []
        # By where they start, the bytes that stand in for the file's.
        self._replaced: dict[int, bytes] = {}
        self._checksums: dict[Member, int] = {}
        # Members of which only parts were read, and whose checksums were not.
        self._compiled: list[Span] = []
        # The directory of the file's zip and of each zip inside it, by where that zip ends.
        self._directories: dict[int, Span] = {}

    def keep(self, reads: list[Span]) -> SparseSource:
        self._sort_members()
        # A read that stops where a zip does is a search for its end record, through whatever lies there.
        searches = [span for span in reads if span[1] in self._directories]
        wanted = [span for span in reads if span[1] not in self._directories]
        wanted = joined([*wanted, *(self._directories[end] for _, end in searches)])
        kept = without(wanted, self._left_out)
        # If a recheck must stop at a part that is left out, zeros in its place would make the file look damaged.
        blank = without(searches, kept) if kept == wanted else []

        bundle = SparseSource.copy_of(self._source, kept + blank)
        for span in self._compiled:
            for _, part in bundle.parts(span):
                part[:] = without_people(bytes(part))
        for start, end in blank:
            _overwrite(bundle, start, bytes(end - start))
        for start, data in self._replaced.items():
            _overwrite(bundle, start, data)
        return bundle

    def _sort_members(self) -> None:
        package = self._package
        if not package.members:
            self._replaced[0] = _program_without_people(self._source.read(0, self._source.size))
            return
        programs = {program.member for program in package.programs}
        raw = {
            stored.member
            for program in package.programs
            for stored in (*program.weights.values(), *program.constants.values())
            if not stored.pickled and program.layout == "archive"
        }
        has_root = not any(program.layout in ("flat", "executorch") for program in package.programs)
        for member in package.members:
            name = member.name.partition("/")[2] if has_root else member.name
            is_compiled = name.startswith("data/aotinductor/") or member.name.startswith("data/aotinductor/")
            if name.startswith(("extra/", "extra_files/")) or member.name in raw:
                self._left_out.append(member.span)
            elif member.name in programs or (is_compiled and name.endswith(".json")):
                self._keep_json(member, is_program=not is_compiled)
            elif is_compiled and member.stored:
                # A library may hold the weights. Its reader takes only the tables, unless it has to inflate it all.
                self._compiled.append(member.span)
            elif name not in _MARKERS and not _is_config(name):
                self._keep_description(member)
        self._keep_directory(package.members, 0, self._source.size)

    def _keep_json(self, member: Member, *, is_program: bool) -> None:
        try:
            text = member.read(checksum=False)
        except (UnreadableError, UndecidedError):
            self._left_out.append(member.span)
            return
        blanked = _program_without_people(text) if is_program else without_people(text)
        if blanked != text and not member.stored:
            self._left_out.append(member.span)
        elif blanked != text:
            self._replaced[member.start] = blanked
            # A member that is damaged stays so.
            self._checksums[member] = zlib_ng.crc32(blanked) ^ zlib_ng.crc32(text) ^ member.checksum

    def _keep_description(self, member: Member) -> None:
        """What `torch.save` wrote is a zip, with the tensors apart from their description. Nothing else is kept."""
        if member.stored:
            with suppress(UnreadableError, UndecidedError, PickleError):
                inside = list(read_zip(Window(self._source, member.start, member.size), self._limits).values())
                for inner in inside:
                    name, (start, end) = inner.name.partition("/")[2], inner.span
                    if name == "data.pkl" and inner.stored and inner.size <= self._limits.pickle_bytes:
                        self._replaced[member.start + start] = without_attributes(
                            inner.read(checksum=False), self._inputs
                        )
                    elif name not in _MARKERS:
                        self._left_out.append((member.start + start, member.start + end))
                if inside:
                    self._keep_directory(inside, member.start, member.size)
                    return
        self._left_out.append(member.span)

    def _keep_directory(self, members: list[Member], zip_start: int, zip_size: int) -> None:
        """With the checksums of what was overwritten, and with no comments."""
        start, end = (zip_start + place for place in members[0].directory)
        directory, at = bytearray(self._source.read(start, end - start)), 0
        for member in members:
            checksum, name, extra, comment = _ENTRY.unpack_from(directory, at)
            struct.pack_into("<I", directory, at + _CHECKSUM_AT, self._checksums.get(member, checksum))
            at += _ENTRY.size + name + extra + comment
            directory[at - comment : at] = bytes(comment)
        self._directories[zip_start + zip_size] = (start, end)
        self._replaced[start] = bytes(directory)


def _overwrite(bundle: SparseSource, start: int, data: bytes) -> None:
    for at, part in bundle.parts((start, start + len(data))):
        part[:] = data[at - start : at - start + len(part)]


def _program_without_people(text: bytes) -> bytes:
    # The layers of a model share their stack traces.
    blanked = cache(without_people)
    return _FREE_TEXT.sub(lambda field: blanked(field[0]), text)


def _scalar_samples(program: Program) -> list[object]:
    """Those that the program takes as inputs."""
    if program.samples and program.root and isinstance(program.root.in_spec, Tree):
        with suppress(MismatchError):
            leaves = flatten(program.samples.value, program.root.in_spec)
            return [leaf for leaf in leaves if isinstance(leaf, str | int | float)]
    return []


def _is_config(name: str) -> bool:
    return name.startswith(("data/weights/", "data/constants/")) and name.endswith("_config.json")
