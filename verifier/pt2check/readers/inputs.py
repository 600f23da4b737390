"""Whatever a caller hands in, as a package of programs."""

import io
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias, cast

from pt2check.archive.sources import ByteSource, FileSource, in_memory
from pt2check.archive.thin import ThinUpload, is_stored
from pt2check.common.text import clip
from pt2check.errors import UsageError
from pt2check.limits import Limits
from pt2check.program.containment import contained
from pt2check.program.findings import Log
from pt2check.program.model import Fact
from pt2check.readers.files import Package, read_file, read_recording
from pt2check.readers.members import check_extra_files

if TYPE_CHECKING:
    from torch.export import ExportedProgram

Checkable: TypeAlias = "Path | bytes | IO[bytes] | ThinUpload | ExportedProgram"
# Most reads are of one member's header, and a larger buffer would only copy the weights behind it.
_BUFFER = 256


def read(source: Checkable, limits: Limits, log: Log, files: ExitStack, *, recording: bool = False) -> Package:
    """A file stays open in `files`, for a deep check to stream. With `recording`, a bundle can be made of it."""
    package = Package()
    with contained(log):
        if _is_live(source):
            from pt2check.readers.live import read_live

            package = Package([read_live(cast("ExportedProgram", source), limits, log)], live=source)
        elif recording:
            package = read_recording(_open(source, limits, files), limits, log, thin=isinstance(source, ThinUpload))
        else:
            package = read_file(_open(source, limits, files), limits, log)
    package.thin, package.log = isinstance(source, ThinUpload), log
    if package.programs and not is_stored(source):
        with contained(log, "the extra files"):
            check_extra_files(package.members, log)
    return package


def read_or_refuse(source: Checkable, called: str, limits: Limits, files: ExitStack) -> Package:
    """For a file that is used rather than judged, such as a baseline. If it cannot be read, that is wrong usage."""
    log = Log()
    package = read(source, limits, log, files)
    needed = Fact.GRAPH | Fact.SIGNATURE | Fact.MODULE_CALLS
    if not (package.programs or package.compiled) or any(needed not in program.facts for program in package.programs):
        causes = [finding.message for finding in log.findings] + [gap.why for gap in log.gaps]
        raise UsageError(clip(f"{called} cannot be read: {causes[0] if causes else 'it holds no program'}"))
    return package


def name_of(source: Checkable) -> str:
    if isinstance(source, Path):
        return source.name
    name = getattr(source, "name", None)
    return Path(name).name if isinstance(name, str) else "<program>" if _is_live(source) else "<bytes>"


def _is_live(source: object) -> bool:
    """Whoever holds an `ExportedProgram` has imported torch, so that we need not."""
    export = sys.modules.get("torch.export")
    return export is not None and isinstance(source, export.ExportedProgram)


def _open(source: object, limits: Limits, files: ExitStack) -> ByteSource:
    if isinstance(source, ThinUpload):
        return source.open(limits)
    if isinstance(source, bytes):
        return in_memory(source)
    file = files.enter_context(source.open("rb", _BUFFER)) if isinstance(source, Path) else cast(IO[bytes], source)
    if not hasattr(file, "seekable") or isinstance(file, io.TextIOBase):
        kinds = "a path, bytes, a binary file or the `ExportedProgram` that `torch.export.export` returns"
        raise UsageError(f"a `{type(source).__name__}` cannot be checked: pass {kinds}")
    if not file.seekable():
        raise UsageError("a zip is read from its end, so a pipe cannot be checked: save it to a file first")
    return FileSource(file)
