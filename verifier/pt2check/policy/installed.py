"""The entry points of installed packages."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


def entry_points(group: str) -> list["EntryPoint"]:
    """Without those in the working directory, which `python -m` puts on the path, and which may be a download."""
    here = Path.cwd()
    folders = [folder for folder in dict.fromkeys(sys.path) if Path(folder).resolve() != here]
    # Asking `importlib.metadata` takes longer than checking a model, so we first look whether it would find any.
    if not any(_mentions(folder, f"[{group}]".encode()) for folder in folders):
        return []
    from importlib.metadata import distributions

    packages: dict[str, Iterable[EntryPoint]] = {}
    for package in distributions(path=folders):
        if found := package.entry_points.select(group=group):
            # As for an import, the first on the path wins.
            packages.setdefault(package.name, found)
    return [entry for name in sorted(packages) for entry in packages[name]]


def _mentions(folder: str, heading: bytes) -> bool:
    try:
        names = os.listdir(folder)  # noqa: PTH208 (a path object for each entry would double the time)
    except OSError:
        return False
    for name in names:
        if name.endswith((".dist-info", ".egg-info")):
            with suppress(OSError), open(f"{folder}/{name}/entry_points.txt", "rb", 0) as file:  # noqa: PTH123
                if heading in file.read():
                    return True
    return False
