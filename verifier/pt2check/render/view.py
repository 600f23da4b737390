"""What a format knows about its reader."""

from typing import NamedTuple

from pt2check.render.paths import Repository


class View(NamedTuple):
    repository: Repository
    colour: bool
