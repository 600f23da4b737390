"""Writes data files with one entry a line, so that a diff shows what a release changed."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
DATA = ROOT / "verifier" / "pt2check" / "catalog" / "data"
TEST_DATA = ROOT / "tests" / "verifier" / "catalog" / "data"


def write(path: Path, content: Mapping[str, Any], *, depth: int) -> None:
    """Write JSON, with a line for each item of the outermost `depth` containers."""
    path.write_text(_render(content, depth) + "\n", encoding="utf-8")


def spans(members: Collection[str], releases: Sequence[str]) -> str:
    """The notation that `pt2check.catalog.releases.expand` reads."""
    runs: list[list[str]] = [[]]
    for release in releases:
        if release in members:
            runs[-1].append(release)
        else:
            runs.append([])
    return " ".join(
        f"{run[0]}-" if run[-1] == releases[-1] else run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}"
        for run in runs
        if run
    )


def _render(value: Any, depth: int) -> str:
    if depth and value and isinstance(value, Mapping):
        return (
            "{\n" + ",\n".join(f"{json.dumps(key)}:{_render(item, depth - 1)}" for key, item in value.items()) + "\n}"
        )
    if depth and value and isinstance(value, list):
        return "[\n" + ",\n".join(_render(item, depth - 1) for item in value) + "\n]"
    return json.dumps(value, separators=(",", ":"))
