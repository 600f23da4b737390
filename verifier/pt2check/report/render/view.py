"""What a format knows about its reader."""

from typing import NamedTuple

from pt2check.report.render.paths import Repository


class View(NamedTuple):
    repository: Repository
    colour: bool
    # Whether text shows each note, and folds nothing.
    verbose: bool = False
