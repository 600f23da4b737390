"""Colour for the formats that a terminal shows."""

from typing import NamedTuple

import click

from pt2check.report.render.escaping import visible

COLOURS = {
    "error": "red",
    "failed": "red",
    "warning": "yellow",
    "incomplete": "yellow",
    "note": "cyan",
    "passed": "green",
    "frame": "blue",
}


class Pen(NamedTuple):
    colour: bool

    def __call__(self, text: str, role: str = "heading") -> str:
        """`text`, escaped, in bold and in the colour of its role."""
        text = visible(text)
        return click.style(text, fg=COLOURS.get(role), bold=True) if self.colour else text
