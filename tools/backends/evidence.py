"""Turns a journal into evidence: sites that worked, and sites that a failure can be put down to."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pt2check.analysis.backends.sites import CallSite, Site, sites_of
from pt2check.analysis.usage import Usage
from pt2check.limits import Limits
from pt2check.program.findings import Log
from pt2check.readers import inputs
from tools.backends.complaints import known_cause, missing_dtype
from tools.backends.journal import Entry, Journal, Mode, Outcome, program_file

_WRITTEN = ("written", "true")


@dataclass(frozen=True)
class Sighting:
    """A site of a probe, without the program that it came from."""

    op: str
    traits: frozenset[tuple[str, str]]
    dtypes: str = field(compare=False)
    dynamic: bool = field(compare=False)


@dataclass
class Trouble:
    """A probe that went wrong, alone."""

    entry: Entry
    sightings: tuple[Sighting, ...]
    # The other modes in which the same probe worked.
    remedies: tuple[str, ...]

    @property
    def outcome(self) -> Outcome:
        return self.entry.outcome


@dataclass
class Evidence:
    # By operator: the sites of programs that converted, and of those that then also gave torch's results.
    converted: dict[str, set[Sighting]] = field(default_factory=dict)
    matched: dict[str, set[Sighting]] = field(default_factory=dict)
    troubles: list[Trouble] = field(default_factory=list)


@cache
def sightings_in(file: Path) -> tuple[Sighting, ...]:
    with ExitStack() as files:
        [program] = inputs.read(file, Limits(), Log(), files).programs
    return tuple(dict.fromkeys(_sighting(site) for site in sites_of(Usage(program, {})) if not _is_custom(site)))


def _is_custom(site: Site) -> bool:
    return isinstance(site, CallSite) and site.callee.kind == "custom"


def _sighting(site: Site) -> Sighting:
    return Sighting(site.op, frozenset(site.traits.items()), site.dtypes, site.dynamic)


def gather(journal: Journal) -> Evidence:
    evidence = Evidence()
    for entry in journal.entries.values():
        if entry.mode == "shapes":
            continue
        sightings = sightings_in(program_file(journal.folder, entry.probe, entry.mode))
        for sighting in sightings if entry.outcome.result != "fails" else ():
            evidence.converted.setdefault(sighting.op, set()).add(sighting)
            # Other probes give the right results whatever becomes of their state.
            shows_state = entry.subject == "weight" or sighting.op != "weight" or _WRITTEN not in sighting.traits
            if entry.outcome.result == "matches" and shows_state:
                evidence.matched.setdefault(sighting.op, set()).add(sighting)
        if not entry.outcome.sound and "+" not in entry.probe:
            evidence.troubles.append(Trouble(entry, sightings, tuple(_remedies(entry, journal))))
    return evidence


def _remedies(entry: Entry, journal: Journal) -> Iterator[str]:
    modes: tuple[Mode, ...] = ("decomposed", "shapes") if entry.mode == "plain" else ()
    for mode in modes:
        other = journal.entries.get((entry.probe, mode))
        # A remedy for wrong results must have been seen to give the right ones.
        if other and (other.outcome.result == "matches" or (other.outcome.sound and entry.outcome.result == "fails")):
            yield mode


def culprits(trouble: Trouble, worked: dict[str, set[Sighting]]) -> list[Sighting]:
    """The sites that the trouble can be put down to. None of them ever worked, and none is only a guess."""
    suspects = [sighting for sighting in trouble.sightings if sighting not in worked.get(sighting.op, ())]
    error = trouble.outcome.error
    if (dtype := missing_dtype(error)) and not trouble.entry.subject:
        if trouble.entry.mode != "plain":
            return []
        return [sighting for sighting in suspects if dtype in sighting.dtypes.split("+")]
    if trouble.entry.subject and trouble.entry.mode == "plain":
        suspects = [sighting for sighting in suspects if sighting.op == trouble.entry.subject]
    elif trouble.outcome.result != "fails":
        return []
    elif len(suspects) > 1 or not known_cause(error):
        words = set(re.findall(r"\w+", error))
        suspects = [sighting for sighting in suspects if "." in sighting.op and sighting.op.split(".")[1] in words]
    return suspects if len(suspects) == 1 else []
