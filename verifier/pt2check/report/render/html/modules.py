"""The tree of a program's submodules, with the faulty ones marked."""

import re
from dataclasses import dataclass, field

from pt2check.report.render import wording
from pt2check.report.render.escaping import visible
from pt2check_schemas.report import ProgramSummary, Report, Severity, Violation

# The template recurses, so the rest of a deeper path stays in one name.
DEEPEST = 24
# Repeated layers tend to repeat a fault, and opening all of them would bury the rest of the tree.
MOST_OPENED = 3


@dataclass
class Module:
    name: str
    path: str
    children: dict[str, "Module"] = field(default_factory=dict)
    own: Severity | None = None
    """The worst violation in the module's own code."""
    worst: Severity | None = None
    """The worst violation in it or below it."""
    violations: int = 0
    opened: bool = False


def module_paths(violation: Violation, program: str | None = None) -> list[str]:
    """The modules of a violation's places. torch names the second call of a preserved module `block@1`."""
    places = (place for place in violation.locations if program is None or place.program in (None, program))
    paths = dict.fromkeys(place.module or "" for place in places if place.module or place.node)
    return [visible(re.sub(r"@\d+(?=\.|$)", "", path)) for path in paths]


def module_tree(program: ProgramSummary, report: Report) -> Module:
    root = Module(program.name, "")
    for path in program.modules:
        _descend(root, visible(path))
    # The worst severity comes last, and so stays.
    for violation in sorted(report.violations, key=lambda found: -wording.SEVERITIES.index(found.severity)):
        touched = {}
        for path in module_paths(violation, program.name):
            chain = _descend(root, path)
            chain[-1].own = violation.severity
            touched.update({module.path: module for module in chain})
        for module in touched.values():
            module.worst = violation.severity
            module.violations += 1
    pending = [root]
    while pending:
        module = pending.pop()
        module.opened = True
        pending += [child for child in module.children.values() if child.worst and child.children][:MOST_OPENED]
    return root


def _descend(root: Module, path: str) -> list[Module]:
    """The modules from the root down to `path`, which are added where missing."""
    chain = [root]
    names = path.split(".", DEEPEST) if path else []
    for depth, name in enumerate(names, 1):
        if name not in chain[-1].children:
            # A bare index says little, so it keeps the name of its list.
            label = f"{chain[-1].name}.{name}" if name.isdigit() and depth > 1 else name
            chain[-1].children[name] = Module(label, ".".join(names[:depth]))
        chain.append(chain[-1].children[name])
    return chain
