"""Pairing the files of a run with those in a folder of baselines, by their relative paths."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from pt2check.errors import UsageError
from pt2check_app.cli.folders import files_under


class Pairing(Struct):
    # Each file's baseline. A new file has none.
    baselines: dict[Path, Path] = {}
    # Where each file of the baseline folder that is gone would be, with that file.
    missing: dict[Path, Path] = {}


def pair(paths: Sequence[Path], files: Sequence[Path], baseline: Path, is_excluded: Callable[[Path], bool]) -> Pairing:
    if not baseline.is_dir():
        return Pairing(dict.fromkeys(files, baseline))
    old_files = files_under(baseline)
    if not old_files:
        raise UsageError(f"{baseline}: the folder of baselines holds no .pt2 file")
    pairing, checked = Pairing(), set(files)
    for path in paths:
        if not path.is_dir():
            if twin := _twin_of(path, baseline, Path.is_file):
                pairing.baselines[path] = twin
            continue
        # One folder stands for the whole of the baseline. Of several, each stands for its namesake there.
        twin = (_twin_of(path, baseline, Path.is_dir) if len(paths) > 1 else None) or baseline
        for old in (old for old in old_files if old.is_relative_to(twin)):
            new = path / old.relative_to(twin)
            if new in checked:
                pairing.baselines[new] = old
            elif not is_excluded(new):
                pairing.missing[new] = old
    paired = set(pairing.baselines.values())
    pairing.missing = {new: old for new, old in pairing.missing.items() if old not in paired}
    return pairing


def _twin_of(path: Path, baseline: Path, exists: Callable[[Path], bool]) -> Path | None:
    """The longest end of the path that the baseline has: for `models/a.pt2`, that or else `a.pt2`."""
    parts = Path(os.path.normpath(path.absolute())).parts[1:]
    ends = (baseline.joinpath(*parts[start:]) for start in range(len(parts)))
    return next(filter(exists, ends), None)
