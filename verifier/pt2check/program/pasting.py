"""What becomes of a file's text where torch pastes it into Python source.

Each function builds the line that torch would build, parses it, and compares it with the line for a harmless text.
Nothing is compiled or run. So a text is accepted for what it provably does, however it is spelled.
"""

import ast
import keyword
import re
import unicodedata
import warnings
from enum import IntEnum

# Text that means itself between quotes of either kind.
_PLAIN = re.compile(r"""[^'"\\\0\n\r\ud800-\udfff]*""")
_PLAIN_GUARD = re.compile(r"[ !$-\[\]-~]*")
# These carry a syntax error over to another line, or to where torch replaces the path of an input.
_REACHES_FURTHER = re.compile(r"""[#\n\r]|'{3}|"{3}|L\[""")
# torch drops each line of `forward` that holds this, as one of its own comments.
_COUNTER = re.compile(r"# COUNTER: \d")


class Fate(IntEnum):
    SURVIVES = 0
    # The source does not compile, or holds another text than the file does.
    BREAKS = 1
    # The text changes what the source does, or we cannot prove that it does not.
    RUNS = 2


def is_usable_identifier(name: str) -> bool:
    """Python reads a name in its normal form, so that a micro sign in the source means the Greek letter."""
    return name.isidentifier() and not keyword.iskeyword(name) and unicodedata.is_normalized("NFKC", name)


def fate_of_attribute(part: str) -> Fate:
    """One part of the name of a weight or a graph, which `forward` fetches from the module."""
    if part.isidentifier():
        return Fate.SURVIVES if is_usable_identifier(part) else Fate.BREAKS
    fate = _fate_between_quotes(part, 'value = getattr(self, "{}")')
    return max(fate, Fate.BREAKS) if _COUNTER.search(part) else fate


def fate_of_keyword_key(key: str) -> Fate:
    """The key under which `forward` gathers a keyword argument."""
    return _fate_between_quotes(key, "flatten({{'{}': value}})")


def fate_of_keyword_name(name: str, *, gathered: bool) -> Fate:
    """The name of a keyword argument. `forward` gathers its arguments only if the program has inputs."""
    if name.isidentifier():
        return Fate.SURVIVES if is_usable_identifier(name) and name != "__debug__" else Fate.BREAKS
    body = f"flatten({{'key': {name}}})" if gathered else "pass"
    return Fate.RUNS if _parse(f"def forward(self, {name}):\n  {body}") else _fate_of_syntax_error(name)


def fate_of_string_input(text: str) -> Fate:
    """A constant string input, which a guard compares with the argument."""
    if _PLAIN.fullmatch(text):
        return Fate.SURVIVES
    line = _guard_line(f"x == '{text}'", f"x == '{text}'")
    return _compare(line, "check(x == '', '')", text) if line else _fate_of_broken_string(text)


def fate_of_key(key: object) -> Fate:
    """A key of an input dict, whose `repr` is in the message of each guard on what lies under it."""
    if isinstance(key, str) and _PLAIN.fullmatch(key):
        return Fate.SURVIVES
    line = _guard_line("x", f"x[{key!r}] == 1")
    return _compare(line, "check(x, '')") if line else _fate_of_broken_string(repr(key))


def fate_of_guard(guard: str) -> Fate:
    """A guard that parses. torch pastes it once as code, and once between quotes as its own message."""
    if _PLAIN_GUARD.fullmatch(guard):
        return Fate.SURVIVES
    line = _guard_line(guard, guard)
    return _compare(line, f"check({guard}, '')") if line else _fate_of_syntax_error(guard.replace("L[", "x["))


def _guard_line(condition: str, shown: str) -> ast.AST | None:
    message = _parse(shown.replace("\n", ""), "eval")
    return message and _parse(f'check({condition}, "Guard failed: {ast.unparse(message)}")')


def _fate_between_quotes(text: str, template: str) -> Fate:
    if _PLAIN.fullmatch(text):
        return Fate.SURVIVES
    line = _parse(template.format(text))
    return _compare(line, template.format(""), text) if line else _fate_of_broken_string(text)


def _fate_of_broken_string(text: str) -> Fate:
    may_end_its_quotes = any(character in text for character in "'\"\\")
    return _fate_of_syntax_error(text) if may_end_its_quotes else Fate.BREAKS


def _fate_of_syntax_error(text: str) -> Fate:
    """A line that does not parse runs nothing, unless a second text of the file completes it."""
    could_be_completed = text.count("(") != text.count(")") or _REACHES_FURTHER.search(text)
    return Fate.RUNS if "(" in text and could_be_completed else Fate.BREAKS


def _compare(line: ast.AST, harmless: str, first_string: str | None = None) -> Fate:
    """A line survives if it differs from the harmless one only inside its strings."""
    expected = _parse(harmless)
    strings = _take_strings(line)
    if expected is None:
        return Fate.RUNS
    _take_strings(expected)
    if ast.dump(line) != ast.dump(expected):
        return Fate.RUNS
    return Fate.SURVIVES if first_string in (None, *strings[:1]) else Fate.BREAKS


def _take_strings(tree: ast.AST) -> list[str]:
    """Empty each string of a tree, and return what they held in the order of the source."""
    taken = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            taken.append((node.lineno, node.col_offset, node.value))
            node.value = ""
    return [text for _, _, text in sorted(taken)]


def _parse(source: str, mode: str = "exec") -> ast.AST | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode=mode)
    except (SyntaxError, ValueError, MemoryError):
        return None
