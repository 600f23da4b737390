"""Any file, into as many programs as can be read from it."""

import json
from typing import Any

from msgspec import Struct, field

from pt2check.archive import impostors
from pt2check.archive.layouts import find_contents
from pt2check.archive.sources import ByteSource
from pt2check.archive.spans import Span
from pt2check.archive.thin import RecordingSource
from pt2check.archive.zips import MAGIC, SAVE_AGAIN, Member, read_zip
from pt2check.limits import LimitError, Limits
from pt2check.program import read_rules
from pt2check.program.compiled import CompiledModel
from pt2check.program.containment import contained
from pt2check.program.findings import Finding, Log, quote
from pt2check.program.model import Program
from pt2check.readers.delegates import read_delegates
from pt2check.readers.members import check_container_version
from pt2check.readers.programs import read_program
from pt2check.readers.stored import StoredReader

_EMPTY_ZIP = b"PK\x05\x06"
_BEFORE_JSON = b" \t\r\n\0\xef\xbb\xbf\xff\xfe"


class Package(Struct):
    programs: list[Program] = []
    # Every member of the zip, for a deep check to hold to its checksum.
    members: list[Member] = []
    compiled: list[CompiledModel] = []
    size: int | None = None
    # The open file. None for a program in memory.
    source: ByteSource | None = None
    # The `ExportedProgram` itself, if it is one in memory.
    live: Any = None
    # The ranges of the file that it was read from, if those were recorded.
    reads: list[Span] | None = None
    thin: bool = False
    # What reading it found, before any policy had a say.
    log: Log = field(default_factory=Log)


def read_file(source: ByteSource, limits: Limits, log: Log) -> Package:
    package = Package(size=source.size, source=source)
    with contained(log):
        # A zip's first member may be a weight, which a stored bundle must be able to leave out.
        is_zip = source.read(0, len(MAGIC)) in (MAGIC, _EMPTY_ZIP)
        head = b"" if is_zip else source.read(0, impostors.HEAD_BYTES)
        if is_zip:
            _read_archive(package, source, limits, log)
        elif impostor := impostors.by_head(head):
            raise impostor
        elif head.lstrip(_BEFORE_JSON).startswith(b"{"):
            _read_bare_json(package, source, limits, log)
        elif _EMPTY_ZIP in source.read(max(source.size - impostors.HEAD_BYTES, 0), impostors.HEAD_BYTES):
            _read_archive(package, source, limits, log)
        else:
            raise impostors.unknown_file(head)
    return package


def read_recording(source: ByteSource, limits: Limits, log: Log, *, thin: bool) -> Package:
    recording = RecordingSource(source, thin=thin)
    package = read_file(recording, limits, log)
    package.source, package.reads = source, recording.reads.copy()
    return package


def _read_archive(package: Package, source: ByteSource, limits: Limits, log: Log) -> None:
    members = read_zip(source, limits)
    contents = find_contents(members, log)
    package.members = list(members.values())
    check_container_version(package.members, log)
    if contents.compiled:
        # This imports pyelftools, which other files should not wait for.
        from pt2check.readers.compiled.models import read_compiled

        package.compiled = read_compiled(contents, source, limits)
    for own in contents.programs:
        program = Program(own.name, own.layout, own.json.name)
        package.programs.append(program)
        log.program = program.name
        # The pickles are scanned even if the graph cannot be read, and the other way round.
        with contained(log):
            read_program(program, own.json.read(), limits, log)
            read_delegates(program, limits, log)
            if program.layout in ("flat", "executorch") and "version" in members:
                _check_version_member(program, members["version"], log)
        with contained(log):
            stored = StoredReader(program, contents.members, limits, log)
            stored.read(own)
            while contents.strays:
                if (stray := contents.strays.pop()).size:
                    stored.scan(stray)


def _check_version_member(program: Program, member: Member, log: Log) -> None:
    """The flat layout states its schema twice, and torch refuses the file by the first."""
    text = member.read().decode(errors="replace")
    if program.schema_version and (text.count(".") != 1 or not text.startswith(f"{program.schema_version[0]}.")):
        message = f"the member `version` says {quote(text)}, but the program has schema {program.schema_version[0]}"
        log.add(read_rules.LAYOUT, Finding(message=message, help=SAVE_AGAIN, member=member.name))


def _read_bare_json(package: Package, source: ByteSource, limits: Limits, log: Log) -> None:
    if source.size > limits.inflated_bytes:
        raise LimitError(limits, "inflated_bytes", f"the size of the JSON, {source.size:,} bytes,")
    data = source.read(0, source.size)
    data = data.decode(json.detect_encoding(data), errors="replace").encode()
    if b'"graph_module"' not in data:
        raise impostors.not_a_program("JSON with no `graph_module`", "pass the `.pt2`, or its `models/model.json`")
    program = Program("model", "json")
    package.programs.append(program)
    log.program = program.name
    read_program(program, data, limits, log)
    read_delegates(program, limits, log)
