"""What readers and rules say about a file, before the engine turns it into a report."""

from collections.abc import Sequence
from enum import Enum

from msgspec import Struct

from pt2check.common.text import enumerated
from pt2check.program.graph import Graph, Node

_LONGEST_QUOTE = 160


class Finding(Struct, kw_only=True, gc=False):
    """A fault and its place. Findings of one rule with the same message and help fold into one violation."""

    message: str
    help: str
    at: Node | Sequence[Node] | None = None
    # With a graph and a value but no node, the place is the node that defines or first reads the value.
    graph: Graph | None = None
    value: str | None = None
    module: str | None = None
    member: str | None = None
    field: str | None = None


class Gap(Struct, frozen=True):
    """Something that was not checked. An incomplete one was asked for, and keeps the file from passing."""

    code: str
    what: str
    why: str
    incomplete: bool = False


class Flaw(Enum):
    """The rules whose faults show while a file is read."""

    NOT_A_PROGRAM = "archive/not-a-program"
    DAMAGED = "archive/damaged"
    AMBIGUOUS = "archive/ambiguous"
    LAYOUT = "archive/layout"
    MALFORMED = "archive/malformed"
    UNKNOWN_FIELD = "archive/unknown-field"
    BINARY_EXTRA_FILE = "archive/binary-extra-file"
    INVALID_NODE = "graph/invalid-node"
    INVALID_VALUE = "metadata/invalid-value"
    OPAQUE_PICKLE = "security/opaque-pickle"
    MISSING_PAYLOAD = "weights/missing-payload"


class Log:
    """What reading found: faults, each with the name of its program if it has one, and gaps."""

    def __init__(self) -> None:
        self.faults: list[tuple[Flaw, str | None, Finding]] = []
        self.gaps: list[Gap] = []
        self.program: str | None = None

    def add(self, flaw: Flaw, finding: Finding) -> None:
        self.faults.append((flaw, self.program, finding))

    def copy(self) -> "Log":
        log = Log()
        log.faults, log.gaps = self.faults.copy(), self.gaps.copy()
        return log


class UnreadableError(Exception):
    """A fault after which a file, or one member of it, cannot be read any further."""

    def __init__(self, flaw: Flaw, message: str, help: str, member: str | None = None) -> None:
        super().__init__(message)
        self.flaw = flaw
        self.finding = Finding(message=message, help=help, member=member)


class UndecidedError(Exception):
    """The file may be sound, but we cannot read on."""

    def __init__(self, code: str, why: str) -> None:
        super().__init__(why)
        self.code = code


def quote(text: object) -> str:
    """Text from the file, shortened and marked as code."""
    full = str(text)
    return f"`{full}`" if len(full) <= _LONGEST_QUOTE else f"`{full[:_LONGEST_QUOTE]}…`"


def listing(names: Sequence[object], most: int = 5) -> str:
    """Such as "`a`, `b` and 3 more"."""
    quoted = [quote(name) for name in names[:most]]
    if len(names) > most:
        quoted.append(f"{len(names) - most} more")
    return enumerated(quoted)
