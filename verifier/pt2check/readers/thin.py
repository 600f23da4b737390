"""The thin bundle that a client sends."""

from pathlib import Path
from typing import IO

from pt2check.archive.sources import FileSource
from pt2check.archive.thin import RecordingSource, SparseSource
from pt2check.limits import Limits
from pt2check.program.containment import contained
from pt2check.program.findings import Log
from pt2check.readers.files import read_file
from pt2check.readers.members import check_extra_files, extra_files


def write_thin(path: Path, out: IO[bytes], limits: Limits) -> None:
    """Bundle the ranges that the server will read, which we learn by reading the file just as it will."""
    with path.open("rb", buffering=0) as file:
        whole, log = FileSource(file), Log()
        source = RecordingSource(whole, thin=True)
        package = read_file(source, limits, log)
        # A server would refuse too large a bundle. For one that lacks the extra files, it asks for the whole file.
        extra_bytes = sum(member.size for member in extra_files(package.members))
        if package.programs and extra_bytes <= limits.inflated_bytes // 2:
            with contained(log):
                check_extra_files(package.members, log)
        SparseSource.copy_of(whole, source.reads).write(out)
