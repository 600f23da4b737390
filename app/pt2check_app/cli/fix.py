"""`pt2check fix`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click
from msgspec.structs import asdict

from pt2check.common.grouping import grouped
from pt2check.common.text import counted
from pt2check.common.writing import draft_of
from pt2check.errors import UsageError
from pt2check.face.checks import Progress, with_suppressions_settled
from pt2check.face.fixing import NOT_FIXED, Repair, repair, require_writable
from pt2check.face.formats import visible, wording
from pt2check.face.policies import callers_accepted, plan_for
from pt2check.limits import Limits
from pt2check_app.cli.batch import LocalCheck, check_in_workers
from pt2check_app.cli.options import accepted_option, check_options
from pt2check_app.cli.output import ReportFiles, emit, output_options, show_lines
from pt2check_app.cli.selection import Selection, local_policy, selection_options
from pt2check_schemas.options import Format, Options
from pt2check_schemas.report import Report


class LocalFix(LocalCheck, frozen=True, kw_only=True):
    asked: Repair

    def run(self, limits: Limits, progress: Progress | None = None) -> Report:
        try:
            return repair(
                self.file,
                self.plan,
                self.asked,
                name=self.name,
                output_name=str(self.asked.output),
                baseline=self.baseline,
                baseline_name=self.baseline_name,
                limits=limits,
                progress=progress,
                known=self.known,
            )
        except OSError as error:
            raise UsageError(f"{self.file}: cannot be fixed into {self.asked.output}: {error.strerror}") from None

    def unfinished(self, code: str, why: str) -> Report:
        return super().unfinished(NOT_FIXED, why)


@click.command()
@selection_options
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    metavar="OUT",
    help="The new file or, for a folder or several files, a folder.",
)
@click.option("--unsafe-fixes", is_flag=True, help="Also drop and rename weights, which changes `state_dict`.")
@click.option("--strip-source", is_flag=True, help="Remove the stack traces, with their paths and source lines.")
@check_options
@accepted_option
@output_options
@click.option("-v", "--verbose", is_flag=True, help="In text, show what was checked and each note.")
def fix(
    paths: tuple[Path, ...],
    exclude: tuple[str, ...],
    baseline: Path | None,
    output: Path,
    unsafe_fixes: bool,
    strip_source: bool,
    policy: str | None,
    accepted: Path | None,
    output_format: Format,
    report_files: ReportFiles,
    verbose: bool,
    **given: object,
) -> None:
    """Write a copy of a .pt2 file, or of those in a folder, in which each fixable violation is gone.

    The input is never changed, and nothing in it is run. Exits as `verify OUT` would. If a copy cannot be shown to be
    as good as its original, or has a security error, it is not written, and the exit status is 1 or 3.
    """
    options, local = Options.model_validate(given), local_policy(policy)
    known = callers_accepted(accepted, local)
    selection = Selection(paths, local, exclude, baseline, output_folder=output)
    outputs = _outputs(paths, selection.files, output)
    fixes = []
    for one in selection.checks(options, known):
        target = outputs[one.file]
        plan = plan_for(target, selection.options_for(one.file, options), local, known)
        fixes.append(LocalFix(**asdict(one), asked=Repair(target, plan, unsafe_fixes, strip_source, draft_of(target))))
    try:
        reports = check_in_workers(fixes, Limits.from_environment())
    finally:
        # A worker that was killed has left its own.
        for draft in (one.asked.draft for one in fixes):
            if draft and draft.exists():
                draft.unlink()
    lines = [line for one, report in zip(fixes, reports, strict=True) for line in _what_was_done(one, report)]
    if output_format == "text":
        show_lines([*lines, ""])
    else:
        click.echo("\n".join(map(visible, lines)), err=True)
    reports = with_suppressions_settled(reports, [one.asked.plan for one in fixes])
    missing = [report for _, report in selection.missing(options, known)]
    emit([*reports, *missing], output_format, report_files, verbose=verbose)


def _outputs(paths: Sequence[Path], files: Sequence[Path], output: Path) -> dict[Path, Path]:
    """A file of a folder keeps its path inside that."""
    if len(paths) == 1 and not paths[0].is_dir() and not output.is_dir():
        outputs = {paths[0]: output}
    elif output.exists() and not output.is_dir():
        raise UsageError(f"{output}: is a file, and a folder or several files need a folder")
    else:
        folders = {file: next((path for path in paths if path in file.parents), file.parent) for file in files}
        outputs = {file: output / file.relative_to(folder) for file, folder in folders.items()}
    for target, sources in grouped((target, file) for file, target in outputs.items()).items():
        if len(sources) > 1:
            raise UsageError(f"{sources[0]} and {sources[1]} would both be written to {target}: fix each by itself")
    require_writable(files, outputs.values())
    return outputs


def _what_was_done(one: LocalFix, report: Report) -> Iterator[str]:
    if refusal := next((gap for gap in report.skipped if gap.code == NOT_FIXED), None):
        yield f"{one.file}: not fixed, and nothing was written: {refusal.why}"
        return
    done = counted(len(report.changes), "change") if report.changes else "a copy, with nothing fixed"
    yield f"{one.file} -> {one.asked.output}: {done}"
    yield from (f"  {wording.what_changed(change, report)}" for change in report.changes)
