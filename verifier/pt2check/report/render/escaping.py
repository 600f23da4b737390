"""Keep a file's text from acting on a terminal, a CI runner or a parser."""

import json
import re

# GitHub's runner obeys a line that starts with `::`, and `##[command]` anywhere in a line.
# Azure Pipelines and TeamCity obey `##vso[` and `##teamcity[` likewise. A lone `:` counts, as ours may follow it.
COMMAND_MARK = re.compile(r"^ *:(?=:|$)|#(?=#\w*\[)")


def visible(text: str) -> str:
    """`text` on one line, with controls, invisible characters and the marks of CI commands as Python escapes."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return COMMAND_MARK.sub(lambda mark: f"{mark[0][:-1]}\\x{ord(mark[0][-1]):02x}", text)


def json_line(value: object) -> str:
    """JSON that is safe to print to a CI log, and that decodes to exactly `value`."""
    return json.dumps(value, separators=(",", ":")).replace("##", r"#\u0023") + "\n"


def code_spans(text: str) -> list[tuple[str, bool]]:
    """The pieces of a message, each with whether backticks marked it as code."""
    return [(piece, index % 2 == 1) for index, piece in enumerate(re.split(r"`([^`]+)`", text)) if piece]
