"""`pt2check accept`."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import click
from msgspec.structs import replace

from pt2check.common.text import counted
from pt2check.face.formats import wording
from pt2check.face.policies import AcceptedFile, Plan, Policy, can_be_accepted, comparable, path_from
from pt2check_app.cli.options import check_options
from pt2check_app.cli.output import show_lines, write
from pt2check_app.cli.selection import Selection, local_policy, selection_options
from pt2check_schemas.accepted import AcceptedFinding
from pt2check_schemas.options import Options
from pt2check_schemas.report import Report

DEFAULT_NAME = "pt2check-accepted.toml"


@click.command()
@selection_options
@check_options
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help=f"Where to record them. By default, the file that the policy names, or else {DEFAULT_NAME}.",
)
def accept(
    paths: tuple[Path, ...],
    exclude: tuple[str, ...],
    baseline: Path | None,
    policy: str | None,
    output: Path | None,
    **given: object,
) -> None:
    """Record today's errors and warnings, so that only new ones fail. Give it the options that you verify with.

    Exits with 1 if an error of security/* is left, which cannot be accepted, and with 3 if a check was incomplete.
    """
    local = local_policy(policy, accepting=True)
    output = output or _named_by(local) or Path(DEFAULT_NAME)
    old = AcceptedFile.read(output) if output.exists() else AcceptedFile(output, [])
    options, selection = Options.model_validate(given), Selection(paths, local, exclude, baseline)
    checks = [replace(check, lists_all=True) for check in selection.checks(options)]
    pairs = [*zip(checks, selection.run(checks), strict=True), *selection.missing(options)]
    results = [(check.file, check.plan, report) for check, report in pairs]

    findings = _about_other_files(old, paths, [file for file, _, report in results if not _is_unfinished(report)])
    refused, unfinished = [], []
    for file, plan, report in results:
        findings += _acceptable(file, plan, report, old)
        for found in report.violations:
            if found.severity != "note" and not can_be_accepted(found.rule, plan):
                refused.append(f"{file}: cannot be accepted: [{found.rule}] {found.message}; {found.help}")
        if not report.programs and file.exists():
            unfinished.append(f"{file}: no program could be read, so it cannot pass")
        unfinished += [
            f"{file}: could not finish: {wording.not_checked(gap)}" for gap in report.skipped if gap.incomplete
        ]
    new = AcceptedFile(output, {(finding.file, finding.fingerprint): finding for finding in findings}.values())
    write(output, new.text())
    show_lines([*refused, *unfinished, _outcome(old, new), *_how_to_apply(output, local)])
    raise SystemExit(1 if refused else 3 if unfinished else 0)


def _named_by(policy: Policy) -> Path | None:
    name = policy.document.accepted
    return Path(path_from(Path.cwd(), policy.folder / name)) if name else None


def _is_unfinished(report: Report) -> bool:
    return not report.programs or any(gap.incomplete for gap in report.skipped)


def _about_other_files(old: AcceptedFile, paths: Sequence[Path], checked: list[Path]) -> list[AcceptedFinding]:
    """The entries that this run says nothing of. Those of a file that is gone from a checked folder are dropped."""
    names = {comparable(old.name_of(file)) for file in checked}
    folders = [path.resolve() for path in paths if path.is_dir()]

    def is_gone(name: str) -> bool:
        file = Path(os.path.normpath(old.path.parent.resolve() / name))
        return not file.exists() and any(file.is_relative_to(folder) for folder in folders)

    return [found for found in old.findings if comparable(found.file) not in names and not is_gone(found.file)]


def _acceptable(file: Path, plan: Plan, report: Report, old: AcceptedFile) -> list[AcceptedFinding]:
    reasons = {fingerprint: finding.reason for fingerprint, finding in old.about(file).items()}
    return [
        AcceptedFinding(
            file=old.name_of(file),
            rule=found.rule,
            message=found.message,
            fingerprint=found.fingerprint,
            reason=reasons.get(found.fingerprint),
        )
        for found in report.violations
        if found.severity != "note" and can_be_accepted(found.rule, plan)
    ]


def _outcome(old: AcceptedFile, new: AcceptedFile) -> str:
    before, after = ({(finding.file, finding.fingerprint) for finding in side.findings} for side in (old, new))
    files = counted(len({file for file, _ in after}), "file")
    changes = f"{len(after - before):,} added, {len(before - after):,} removed"
    return f"{new.path}: {counted(len(after), 'accepted finding')} in {files} ({changes})"


def _how_to_apply(output: Path, policy: Policy) -> list[str]:
    named = _named_by(policy)
    if named and named.resolve() == output.resolve():
        return []
    in_policy = f'put `accepted = "{path_from(policy.folder, output)}"` in the policy'
    if policy.document.locked:
        return [f"It applies only when named: {in_policy}."]
    return [f"It applies only when named: {in_policy}, or pass `--accepted {shlex.quote(str(output))}`."]
