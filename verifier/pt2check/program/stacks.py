"""The module stack in a node's metadata, split as torch splits it."""

import re
from collections.abc import Iterable

_PUNCTUATION = re.compile(r"[,()\[\]]")
_ALL_BUT_PUNCTUATION = bytes(set(range(256)) - set(b",;()[]"))


def module_stack(text: str) -> list[list[str]]:
    """Each entry's fields, which should be a key, a path and a class. A comma inside brackets does not split."""
    entries = []
    for entry in text.split(";"):
        fields, start, depth = [], 0, 0
        for mark in _PUNCTUATION.finditer(entry):
            if mark[0] in "([":
                depth += 1
            elif mark[0] in ")]":
                depth -= 1
            elif depth == 0:
                fields.append(entry[start : mark.start()])
                start = mark.end()
        entries.append([*fields, entry[start:]])
    return entries


def all_split(texts: Iterable[str]) -> bool:
    """Whether each entry of each stack has three fields. Punctuation alone decides, and entries share a few kinds."""
    punctuation = ";".join(texts).encode(errors="replace").translate(None, _ALL_BUT_PUNCTUATION).decode()
    return all(len(fields) == 3 for fields in module_stack(";".join(set(punctuation.split(";")))))
