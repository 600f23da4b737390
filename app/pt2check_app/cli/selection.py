"""One run over files and folders: which files, each one's plan and baseline, and what only the whole run can tell."""

from collections.abc import Sequence
from pathlib import Path

import click

from pt2check.common.text import clip
from pt2check.engine import unfinished
from pt2check.errors import UsageError
from pt2check.plan.plan import Plan
from pt2check.policy import Policy, discover_policy, load_policy, make_plan, plan_for
from pt2check.policy.accepted import AcceptedFile
from pt2check.policy.globs import check_globs, matches
from pt2check.policy.placing import refuse_if_locked
from pt2check.report.amending import add_finding, settle_suppressions
from pt2check.rules.compat.folders import NEW_FILE, REMOVED_FILE, new_file, removed_file
from pt2check.rules.policy import UNMATCHED_GLOB, UNUSED_SUPPRESSION, unmatched, unused
from pt2check_app.cli.baselines import Pairing, pair
from pt2check_app.cli.batch import LocalCheck, check_here
from pt2check_app.cli.folders import files_in
from pt2check_app.cli.output import Command
from pt2check_schemas.options import Options
from pt2check_schemas.report import Report

paths_argument = click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
exclude_option = click.option(
    "--exclude", multiple=True, metavar="GLOB", help="Leave these files out of a folder, as in .gitignore. Repeatable."
)
_baseline_option = click.option(
    "--baseline",
    type=click.Path(exists=True, path_type=Path),
    metavar="OLD",
    help="Report what would break a caller of this earlier version, or of those in this folder.",
)


def selection_options(command: Command) -> Command:
    return paths_argument(exclude_option(_baseline_option(command)))


def local_policy(path: str | None, *, accepting: bool = False) -> Policy:
    if path:
        return load_policy(Path(path), accepting=accepting)
    return discover_policy(Path.cwd(), accepting=accepting)


class Selection:
    """With a server, `policy` is the default one: the server's own stays there."""

    def __init__(
        self, paths: Sequence[Path], policy: Policy, exclude: Sequence[str] = (), baseline: Path | None = None
    ) -> None:
        if exclude:
            refuse_if_locked(policy, "exclude")
            check_globs(exclude)
        self._policy = policy
        self._exclude = exclude
        self._folders = [path.resolve() for path in paths if path.is_dir()]
        self._baseline_folder = baseline.resolve() if baseline and baseline.is_dir() else None
        if self._baseline_folder in self._folders:
            raise UsageError(f"{baseline}: a folder cannot be its own baseline")
        self.files = files_in(paths, self._is_left_out)
        self.pairing = pair(paths, self.files, baseline, self.is_excluded) if baseline else Pairing()

    def is_excluded(self, file: Path) -> bool:
        policy = self._policy
        return matches(policy.document.exclude, policy.folder, file) or matches(self._exclude, Path.cwd(), file)

    def _is_left_out(self, path: Path) -> bool:
        # The folder of baselines may lie inside the one that is checked.
        if self._baseline_folder and path.is_dir() and path.resolve() == self._baseline_folder:
            return True
        return self.is_excluded(path)

    def checks(self, options: Options, accepted: AcceptedFile | None = None) -> list[LocalCheck]:
        baselines = self.pairing.baselines
        return [LocalCheck(f, plan_for(f, options, self._policy, accepted), baselines.get(f)) for f in self.files]

    def run(self, checks: Sequence[LocalCheck]) -> list[Report]:
        reports = check_here(checks)
        self.amend(reports, [one.plan for one in checks])
        return reports

    def amend(self, reports: Sequence[Report], plans: Sequence[Plan] | None = None) -> None:
        """Put into the reports on `files` what no single check could know. Those of a server have no `plans`."""
        settle_suppressions(reports, plans)
        if plans and self._folders:
            self._report_unmatched_globs(reports[0], plans[0])
        if self._baseline_folder is None:
            return
        for i, (file, report) in enumerate(zip(self.files, reports, strict=True)):
            if old := self.pairing.baselines.get(file):
                report.checked.baseline = report.checked.baseline and clip(str(old))
            else:
                plan = plans[i] if plans else make_plan(Options(), self._policy)
                add_finding(report, plan, NEW_FILE.name, new_file())

    def _report_unmatched_globs(self, report: Report, plan: Plan) -> None:
        document, folder = self._policy.document, self._policy.folder

        def matches_none(globs: Sequence[str]) -> bool:
            return not any(matches(globs, folder, file) for file in self.files)

        for override in document.override:
            if matches_none(override.files):
                add_finding(report, plan, UNMATCHED_GLOB.name, unmatched(override.files))
        # Only a run over the policy's whole folder shows that no file can use a suppression.
        is_whole = any(folder.resolve().is_relative_to(checked) for checked in self._folders)
        for suppression in document.suppress:
            if suppression.file and matches_none([suppression.file]):
                if is_whole:
                    add_finding(report, plan, UNUSED_SUPPRESSION.name, unused(suppression))
                else:
                    add_finding(report, plan, UNMATCHED_GLOB.name, unmatched([suppression.file]))

    def missing(self, options: Options, accepted: AcceptedFile | None = None) -> list[tuple[LocalCheck, Report]]:
        """A report for each file that the folder of baselines has, and the run lacks."""
        found: list[tuple[LocalCheck, Report]] = []
        for file, old in self.pairing.missing.items():
            plan = plan_for(file, options, self._policy, accepted)
            report = unfinished(plan, name=str(file), size=None, code="no-file", why="it does not exist")
            report.skipped[0].incomplete = False
            report.checked.baseline = clip(str(old))
            add_finding(report, plan, REMOVED_FILE.name, removed_file())
            found.append((LocalCheck(file, plan, old), report))
        return found
