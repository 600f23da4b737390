"""Text for a terminal or a CI log: each violation at its source line, then the verdicts."""

from collections.abc import Iterator, Sequence

from pt2check.report.render import wording
from pt2check.report.render.escaping import visible
from pt2check.report.render.sites import Site, sites
from pt2check.report.render.terminal import Pen
from pt2check.report.render.view import View
from pt2check_schemas.report import Report, Violation

SITES_SHOWN = 5


def render(reports: Sequence[Report], view: View) -> str:
    lines: list[str] = []
    for report in reports:
        for violation in report.violations:
            lines += [*diagnostic(violation, report, view, name_file=len(reports) > 1), ""]
    return "\n".join([*lines, *closing(reports, view)]) + "\n"


def closing(reports: Sequence[Report], view: View) -> Iterator[str]:
    """Each file's verdict, with what it needs and what was not checked, then the totals."""
    for report in reports:
        yield from _verdict(report, view)
        if len(reports) > 1:
            yield ""
    if len(reports) != 1:
        yield Pen(view.colour)(wording.totals(reports), wording.overall(reports))


def diagnostic(violation: Violation, report: Report, view: View, *, name_file: bool = False) -> list[str]:
    """The lines of one violation: its title first, its help last, and its places between."""
    pen = Pen(view.colour)
    every = sites(violation)
    shown, hidden = every[:SITES_SHOWN], every[SITES_SHOWN:]
    gutter = " " * max([2, *(len(str(site.source.line)) for site in shown if site.source)])

    def fact(label: str, text: str) -> str:
        return f"{gutter} {pen('=', 'frame')} {pen(f'{label}:'.ljust(7))} {visible(text)}"

    lines = [pen(f"{violation.severity}[{violation.rule}]", violation.severity) + pen(f": {violation.message}")]
    for site in shown:
        lines += _excerpt(site, report, view, gutter)
        if name_file and site.source and site is shown[0]:
            lines.append(fact("file", report.artifact.name))
        lines += (fact(label, text) for label, text in site.facts(report))
    if hidden:
        lines.append(fact("note", f"{wording.counted(len(hidden), 'more source line')} in the html and json formats"))
    if violation.count > max(len(violation.locations), 1):
        lines.append(fact("note", f"{violation.count:,} places in all"))
    return [*lines, fact("help", violation.help)]


def _excerpt(site: Site, report: Report, view: View, gutter: str) -> Iterator[str]:
    pen, source = Pen(view.colour), site.source
    where = view.repository.position(source) if source else report.artifact.name
    function = f", in {source.function}" if source and source.function else ""
    yield f"{gutter}{pen('-->', 'frame')} {visible(where + function)}"
    if source and source.code:
        bar = pen(f"{gutter} |", "frame")
        yield bar
        yield f"{pen(f'{source.line:>{len(gutter)}} |', 'frame')}     {visible(source.code)}"
        yield bar


def _verdict(report: Report, view: View) -> Iterator[str]:
    pen = Pen(view.colour)

    def entry(label: str, text: str, role: str = "heading") -> str:
        return f"{pen(f'{label}:'.ljust(8), role)} {visible(text)}"

    verdict = pen(report.verdict.upper(), report.verdict)
    yield f"{pen(report.artifact.name)}: {verdict}, {visible(f'{wording.tally(report)} ({wording.terms(report)})')}"
    for skipped in report.skipped:
        if skipped.incomplete:
            yield entry("could not finish", wording.not_checked(skipped), "incomplete")
    machine, supplied = wording.needs(report)
    if machine:
        yield entry("needs", machine)
    for need in supplied:
        yield entry("needs", f"{need.kind} {need.name} ({need.help})")
    for excused in report.suppressed:
        yield entry("suppressed", f"[{excused.rule}] {excused.message} ({excused.reason})")
    for skipped in report.skipped:
        if not skipped.incomplete:
            yield entry("skipped", wording.not_checked(skipped))
    if report.violations:
        yield entry("more", f"pt2check explain {report.violations[0].rule}")
