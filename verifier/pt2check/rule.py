"""A rule: a generator with no I/O, whose docstring is its manual page."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from pt2check.context import Context
from pt2check.findings import Finding, Gap
from pt2check.program.model import Fact, Program
from pt2check.program.values import Value
from pt2check_schemas.report import Severity

Findings = Iterator[Finding | Gap]
Check = Callable[[Program, Context], Findings]


class Rule(Struct, frozen=True):
    name: str
    severity: Severity
    manual: str
    # None for a rule that a reader or the deep check reports.
    check: Check | None = None
    needs: Fact = Fact.NOTHING

    @property
    def sections(self) -> list[str]:
        """What it finds, why that matters, and how to fix it."""
        parts = re.split(r"Why it matters:|How to fix:", inspect.cleandoc(self.manual))
        return [" ".join(part.split()) for part in parts]


RULES: dict[str, Rule] = {}


def rule(name: str, severity: Severity = "error", needs: Fact = Fact.GRAPH) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        RULES[name] = Rule(name, severity, check.__doc__ or "", check, needs)
        return check

    return register


def reported_rule(name: str, manual: str, severity: Severity = "error") -> None:
    """Describe a rule whose findings come from another phase."""
    RULES[name] = Rule(name, severity, manual)


def at_holders(program: Program, records: Iterable[Value], message: str, help: str) -> Iterator[Finding]:
    """One finding for each value that has one of the records."""
    for record in dict.fromkeys(records):
        for graph, name in program.holders[record]:
            yield Finding(message=message, help=help, graph=graph, value=name)
