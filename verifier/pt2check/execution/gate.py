"""Whether a program is sound enough to walk, and safe enough to run.

The built-in rules are asked directly, so that no policy, suppression or accepted finding has a say.
"""

from collections.abc import Iterator

from pt2check.analysis.context import Context, FileContext
from pt2check.plan.ruleset import Rule, rule_set
from pt2check.program.containment import contained
from pt2check.program.findings import Finding, Gap, Log
from pt2check.program.model import Fact
from pt2check.readers.files import Package
from pt2check.rules import built_in_rules

_GRAPH = ("graph/", "op/", "metadata/", "shapes/", "signature/")
_FILE = ("archive/", "security/", "weights/", "module-call/")
# These say that a program is not what a team requires, or that torch's loader is fussy. Its structure is sound.
_REQUIREMENTS = (
    "-in-dialect",
    "op/edge-dtypes",
    "op/mutates-input",
    "metadata/required",
    "metadata/module-stack",
    "metadata/unloadable",
    "shapes/not-dynamic",
)


class Gate:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._errors: dict[tuple[str, ...], list[str]] = {}

    def is_walkable(self) -> bool:
        program = self._context.program
        read = [graph.fully_read for graph in program.graphs] + [group.fully_read for group in program.call_groups]
        return Fact.GRAPH | Fact.SIGNATURE in program.facts and all(read) and not self.errors(_GRAPH)

    def hazards(self) -> list[str]:
        """The rules about structure and security that the program breaks."""
        return self.errors(_GRAPH) + self.errors(_FILE)

    def errors(self, prefixes: tuple[str, ...]) -> list[str]:
        if prefixes not in self._errors:
            context = self._context
            rules = (rule for rule in _errors(prefixes) if rule.scope == "program")
            self._errors[prefixes] = [
                rule.name
                for rule in rules
                if rule.needs in context.program.facts and _is_broken(rule, context.program, context)
            ]
        return self._errors[prefixes]


def file_hazards(package: Package, file: FileContext) -> list[str]:
    """The same for what the programs of a file share, and for what showed while it was read."""
    rules = {rule.name: rule for rule in _errors(_GRAPH + _FILE)}
    broken: list[str] = [flaw.value for flaw, _, _ in package.log.faults if flaw.value in rules]
    broken += [rule.name for rule in rules.values() if rule.scope == "file" and _is_broken(rule, package, file)]
    return list(dict.fromkeys(broken))


def _errors(prefixes: tuple[str, ...]) -> Iterator[Rule]:
    for rule in rule_set(built_in_rules).values():
        if rule.severity == "error" and rule.name.startswith(prefixes) and not rule.name.endswith(_REQUIREMENTS):
            yield rule


def _is_broken(rule: Rule, *arguments: object) -> bool:
    """A rule that cannot finish counts as broken."""
    if rule.check is None:
        return False
    with contained(Log()):
        return any(isinstance(result, Finding) or _is_incomplete(result) for result in rule.check(*arguments))
    return True


def _is_incomplete(gap: Gap) -> bool:
    # An operator that is newer than our catalog is never called.
    return gap.incomplete and gap.code != "newer-op"
