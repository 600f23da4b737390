"""Writes the tests' compiled packages, and records which releases run each.

python -m tools.compiled.fixtures WORK

WORK is the folder of `tools.catalog.measure`. A fixture is what torch wrote, but that its library is stripped, the
paths of this machine are blanked and the zip is deflated. The tests store it again, as torch does.
"""

import argparse
import os
import re
import sys
import tempfile
import zipfile
from pathlib import Path

from tools.catalog.output import ROOT, write
from tools.compiled import editing
from tools.compiled.environments import outcomes, packages
from tools.compiled.measure import RELEASES

FIXTURES = ROOT / "tests" / "data" / "compiled"
KINDS = {
    "2.6": ["plain"],
    "2.7": ["plain"],
    "2.8": ["plain"],
    "2.13": [
        *("plain", "avx2", "custom_op", "encoder", "sources"),
        *("appended_weights", "blob_weights", "pickled_weights", "no_weights"),
    ],
    "2.16": ["plain"],
}


def blanked(data: bytes, work: Path) -> bytes:
    """Each path keeps its length and its last part, so that nothing moves in a library."""
    places = (work, ROOT, Path.home(), Path(sys.prefix), Path(sys.base_prefix), Path(tempfile.gettempdir()))
    tops = b"|".join(re.escape(os.fsencode(path.resolve().parts[1])) for path in places)
    return re.sub(rb"/(?:%b)/[\w./+-]*(?=/)" % tops, lambda path: b"/".ljust(len(path[0]), b"_"), data)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.compiled.fixtures", description=__doc__)
    parser.add_argument("work", type=Path)
    work: Path = parser.parse_args().work.resolve()
    written = {}
    for writer, kinds in KINDS.items():
        for path in packages(work, writer, kinds):
            members = {name: blanked(data, work) for name, data in editing.unzipped(path).items()}
            fixture = FIXTURES / path.parent.name / path.name
            fixture.parent.mkdir(parents=True, exist_ok=True)
            fixture.write_bytes(editing.zipped(members, zipfile.ZIP_DEFLATED))
            # One has the paths that it needs blanked, and the other cannot be called.
            if path.stem not in ("sources", "no_weights"):
                written[f"{path.parent.name}/{path.stem}"] = fixture

    runs: dict[str, list[str]] = {name: [] for name in written}
    for release in RELEASES:
        results = outcomes(work, release, list(written.values()))
        for name, fixture in written.items():
            if isinstance(results[fixture], float):
                runs[name].append(release)
    write(FIXTURES / "runs.json", runs, depth=1)


if __name__ == "__main__":
    main()
