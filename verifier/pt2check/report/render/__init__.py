"""Turn reports into documents. Each format is a module with a `render(reports, view)` function."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

from pt2check.report.render.paths import Repository
from pt2check.report.render.view import View
from pt2check_schemas.options import Format
from pt2check_schemas.report import Report

MEDIA_TYPES: Mapping[Format, str] = {
    "text": "text/plain; charset=utf-8",
    "json": "application/json",
    "sarif": "application/sarif+json",
    "github": "text/plain; charset=utf-8",
    "gitlab": "application/json",
    "junit": "application/xml",
    "markdown": "text/markdown; charset=utf-8",
    "html": "text/html; charset=utf-8",
}


def render(
    reports: Sequence[Report], format: Format, *, colour: bool = False, root: Path | None = None, verbose: bool = False
) -> str:
    """One document for all of `reports`, ending in a newline.

    `root` is the working directory. Source paths are mapped to the repository around it; without it, no file is read.
    """
    # Importing only the format that is asked for keeps Jinja2 out of the command line's start-up.
    module = import_module(f"{__name__}.{format}")
    document: str = module.render(reports, View(Repository(root), colour, verbose))
    return document
