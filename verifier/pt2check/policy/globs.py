"""Globs as in `.gitignore`, and the paths that they are held against."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pt2check.errors import UsageError

if TYPE_CHECKING:
    from pathspec import PathSpec

# In a glob a backslash escapes the next character, so a Windows path would match nothing, without a word.
_WINDOWS_SEPARATOR = re.compile(r"\\[\w*.]")


def path_from(folder: Path, file: Path) -> str:
    """The file's path from the folder, with `/`. Links are followed only if the file is otherwise outside it."""
    folder, file = Path(os.path.normpath(folder.absolute())), Path(os.path.normpath(file.absolute()))
    if not file.is_relative_to(folder):
        folder, file = folder.resolve(), file.parent.resolve() / file.name
    if file.anchor != folder.anchor:
        return file.as_posix()
    return Path(os.path.relpath(file, folder)).as_posix()


def matches(globs: Sequence[str], folder: Path, file: Path) -> bool:
    """As in git, a glob for a folder matches all that is in it. A folder itself matches if all of that does."""
    if not globs:
        return False
    path = path_from(folder, file)
    if file.is_dir():
        can_take_back = any(glob.startswith("!") for glob in globs)
        return not can_take_back and _compiled(tuple(globs)).match_file(f"{path}/")
    return _compiled(tuple(globs)).match_file(path)


def literal(path: str) -> str:
    """The glob that matches only this path."""
    escaped = re.sub(r"[*?]", r"[\g<0>]", path.replace("[", r"\["))
    return escaped if "/" in path and not path.startswith(("!", "#")) else f"/{escaped}"


def check_globs(globs: Sequence[str]) -> None:
    for glob in globs:
        if _WINDOWS_SEPARATOR.search(glob):
            raise UsageError(f"write `{glob}` with `/` between folders, on Windows too")
        try:
            _compiled((glob,))
        except ValueError:
            raise UsageError(f"`{glob}` is no glob as in `.gitignore`") from None


@lru_cache(maxsize=1024)
def _compiled(globs: tuple[str, ...]) -> "PathSpec[Any]":
    # Most runs have no glob, and so are spared this import.
    from pathspec import GitIgnoreSpec

    # People write `./models` for what git spells `/models`.
    return GitIgnoreSpec.from_lines(re.sub(r"^(!?)\./", r"\1/", glob) for glob in globs)
