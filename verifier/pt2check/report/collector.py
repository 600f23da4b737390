"""Findings into violations: folded by cause, graded and excused by the policy, fingerprinted and sorted."""

import hashlib
import re
from collections import Counter
from fnmatch import fnmatchcase

from pt2check.catalog.callees import short_name
from pt2check.common.text import clip
from pt2check.limits import Limits, variable
from pt2check.plan.patterns import matches
from pt2check.plan.plan import Plan
from pt2check.program.findings import Finding, Gap, quote
from pt2check.report.listing import list_places
from pt2check.report.locations import Locator, Place
from pt2check.rules.policy import UNUSED_SUPPRESSION
from pt2check_schemas.policy import Level, Suppression
from pt2check_schemas.report import Severity, Skipped, Suppressed, Verdict, Violation

_SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
# A re-export may number the symbols afresh.
_SYMBOL = re.compile(r"\b([su]|zuf)[0-9]+\b")

# A rule's name, a message and a help text.
Cause = tuple[str, str, str]


class Collector:
    def __init__(self, plan: Plan, limits: Limits) -> None:
        self._plan = plan
        self._limits = limits
        self._suppressions = plan.settings.suppress
        self._causes: dict[Cause, list[Place]] = {}
        self._excused: dict[tuple[Cause, Suppression], list[Place]] = {}
        self._gaps: dict[Gap, None] = {}
        self._fingerprints: Counter[str] = Counter()

    def level(self, rule: str) -> Level:
        level = self._plan.settings.rules.get(rule, self._plan.rules[rule].severity)
        return "error" if level == "warning" and self._plan.strict else level

    def skip(self, gap: Gap) -> None:
        self._gaps[gap] = None

    def add(self, rule: str, finding: Finding | Gap, locator: Locator) -> None:
        if isinstance(finding, Gap):
            self.skip(finding)
        elif self.level(rule) != "off":
            cause = (rule, finding.message, finding.help)
            places = locator.places(finding)
            for suppression in self._suppressions:
                if suppression.rule == rule:
                    places = self._excuse(cause, suppression, places)
            if places:
                self._causes.setdefault(cause, []).extend(places)

    def _excuse(self, cause: Cause, suppression: Suppression, places: list[Place]) -> list[Place]:
        remaining = []
        for place in places:
            if _covers(suppression, place):
                self._excused.setdefault((cause, suppression), []).append(place)
            else:
                remaining.append(place)
        return remaining

    def report_unused_suppressions(self) -> None:
        used = {suppression for _, suppression in self._excused}
        for suppression in self._suppressions:
            if suppression not in used and self.level(suppression.rule) != "off":
                scope = "".join(f" for {quote(name)}" for name in (suppression.module, suppression.op) if name)
                message = f"the policy suppresses `{suppression.rule}`{scope}, but nothing here breaks that rule"
                help = "remove the suppression, so that it cannot hide a new fault, or correct its `module` or `op`"
                self.add(UNUSED_SUPPRESSION.name, Finding(message=message, help=help), Locator(None))

    def violations(self) -> list[Violation]:
        causes = sorted(self._causes, key=lambda cause: (_SEVERITIES.index(self._severity(cause[0])), cause[0]))
        most = self._limits.violations
        if len(causes) > most:
            # Every rule that was broken stays in view: its first causes come before any rule's later ones.
            seen: Counter[str] = Counter()
            turn = {cause: (self._severity(cause[0]) != "error", _count(seen, cause[0])) for cause in causes}
            kept = set(sorted(causes, key=turn.__getitem__)[:most])
            why = f"a report lists at most {most:,} ({variable('violations')})"
            self.skip(Gap("limit", f"the listing of {len(causes) - most:,} more violations", why))
            causes = [cause for cause in causes if cause in kept]
        return [self._violation(cause, self._causes[cause]) for cause in causes]

    def suppressed(self) -> list[Suppressed]:
        return [
            Suppressed(**dict(self._violation(cause, places)), reason=suppression.reason)
            for (cause, suppression), places in list(self._excused.items())[: self._limits.violations]
        ]

    def skipped(self) -> list[Skipped]:
        off = [rule for rule, level in self._plan.settings.rules.items() if level == "off"]
        gaps = [*self._gaps, *(Gap("rule-off", rule, "the policy turns it off") for rule in off)]
        gaps.sort(key=lambda gap: not gap.incomplete)
        return [
            Skipped(code=gap.code, what=clip(gap.what), why=clip(gap.why), incomplete=gap.incomplete)
            for gap in gaps[: self._limits.violations]
        ]

    @property
    def verdict(self) -> Verdict:
        if any(self.level(rule) == "error" for rule, _, _ in self._causes):
            return "failed"
        return "incomplete" if any(gap.incomplete for gap in self._gaps) else "passed"

    def _severity(self, rule: str) -> Severity:
        level = self.level(rule)
        return "note" if level == "off" else level

    def _violation(self, cause: Cause, places: list[Place]) -> Violation:
        rule, message, help = cause
        listing = list_places(places, self._limits.locations)
        subject = f"{rule}\n{_SYMBOL.sub('_', message)}"
        digest = hashlib.sha256(f"{subject}\n{_count(self._fingerprints, subject)}".encode(errors="replace"))
        return Violation(
            rule=rule,
            severity=self._severity(rule),
            fingerprint=digest.hexdigest()[:32],
            message=clip(message),
            help=clip(help),
            count=len(places),
            locations=listing.locations,
            neighbourhood=listing.neighbourhood,
            unlisted=listing.unlisted,
        )


def _count(counter: Counter[str], key: str) -> int:
    counter[key] += 1
    return counter[key]


def _covers(suppression: Suppression, place: Place) -> bool:
    if suppression.op and not (place.node and matches(short_name(place.node.target), [suppression.op])):
        return False
    if suppression.module is None:
        return True
    module = place.module[0] or ""
    return fnmatchcase(module, suppression.module) or fnmatchcase(module, f"{suppression.module}.*")
