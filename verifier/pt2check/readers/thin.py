"""The client's half of a thin upload."""

from pathlib import Path
from typing import IO

from pt2check.archive.impostors import HEAD_BYTES
from pt2check.archive.sources import FileSource
from pt2check.archive.thin import RecordingSource
from pt2check.limits import Limits
from pt2check.program.findings import Log
from pt2check.readers.files import read_file


def write_thin(path: Path, out: IO[bytes], limits: Limits) -> None:
    """Bundle the ranges that the server will read, which we learn by reading the file just as it will."""
    with path.open("rb", buffering=0) as file:
        source = RecordingSource(FileSource(file))
        # A server of 0.1.0 reads this much of every file.
        source.read(0, HEAD_BYTES)
        read_file(source, limits, Log())
        source.write_bundle(out)
