"""Keep a file's text from acting on a terminal, a CI runner or a parser."""

import json
import re
import unicodedata
from collections.abc import Callable

# GitHub's runner obeys a line that starts with `::`, and `##[command]` anywhere in a line.
# Azure Pipelines and TeamCity obey `##vso[` and `##teamcity[` likewise. A lone `:` counts, as ours may follow it.
COMMAND_MARK = re.compile(r"^\s*:(?=:|$)|#(?=#\w*\[)")
# Persian, Indic and Thai spelling and emoji need these. Beside ASCII they would only make two names look alike.
JOINERS = "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"


def visible(text: str) -> str:
    """`text` on one line, with controls, invisible characters and the marks of CI commands as Python escapes."""
    text = replace_hidden(text, lambda char: ascii(char)[1:-1])
    return COMMAND_MARK.sub(lambda mark: f"{mark[0][:-1]}\\x{ord(mark[0][-1]):02x}", text)


def replace_hidden(text: str, replacement: Callable[[str], str]) -> str:
    """`text` with each character that is no part of written language replaced."""
    if text.isprintable():
        return text
    pairs = zip(f" {text}", text, strict=False)
    return "".join(char if _is_written(char, before) else replacement(char) for before, char in pairs)


def _is_written(char: str, before: str) -> bool:
    if char in JOINERS:
        return before.isprintable() and not before.isascii()
    return char.isprintable() or unicodedata.category(char) == "Zs"


def json_line(value: object) -> str:
    """JSON that is safe to print to a CI log, and that decodes to exactly `value`."""
    return json.dumps(value, separators=(",", ":")).replace("##", r"#\u0023") + "\n"


def code_spans(text: str) -> list[tuple[str, bool]]:
    """The pieces of a message, each with whether backticks marked it as code."""
    return [(piece, index % 2 == 1) for index, piece in enumerate(re.split(r"`([^`]+)`", text)) if piece]
