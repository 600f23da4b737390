"""Text from a report as HTML that wraps between names and shapes, and inside one only if it is wider than the line."""

import re

from markupsafe import Markup, escape

from pt2check.report.render.escaping import code_spans, visible

# A word, which may hold a shape such as `f32[s0, 3]`. A call may wrap after its opening bracket.
WORD = re.compile(r"((?:[^\s(\[]|\[[^\[\]]{0,200}\]|\[)+\(?)")
SLASH = re.compile(r"(?<=[^/\\][/\\])(?=[^/\\])")
JOINT = re.compile(r"(?<=[._])(?=[^._])")
# A word of this length fits any column of a phone.
SHORT = 24


def code(text: object) -> Markup:
    pieces = WORD.split(visible(str(text)))
    return Markup("".join(_word(piece) if index % 2 else escape(piece) for index, piece in enumerate(pieces)))


def prose(message: str) -> Markup:
    """A sentence in which backticks mark code."""
    pieces = code_spans(message)
    return Markup().join(
        Markup("<code>{}</code>").format(code(piece)) if is_code else visible(piece) for piece, is_code in pieces
    )


def _word(word: str) -> str:
    if len(word) <= SHORT and " " not in word and "-" not in word:
        return escape(word)
    folders = SLASH.split(word)
    parts = map(_word, folders) if len(folders) > 1 else map(escape, JOINT.split(word))
    return f'<span class="whole">{"<wbr>".join(parts)}</span>'
