"""Checking the files of one command, here or on a server."""

import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct, structs

from pt2check.common.text import clip
from pt2check.errors import UsageError
from pt2check.face.checks import Finding, Progress, check, unfinished
from pt2check.face.policies import Plan
from pt2check.limits import Limits
from pt2check_app.checking.tasks import without_garbage_collection
from pt2check_app.cli.progress import progress_bar
from pt2check_app.cli.standard_error import escape_standard_error
from pt2check_app.cores import usable_cores
from pt2check_schemas.labels import Labels
from pt2check_schemas.options import Options
from pt2check_schemas.report import Report

_MOST_REQUESTS = 4


class LocalCheck(Struct, frozen=True):
    file: Path
    plan: Plan
    baseline: Path | None = None
    baseline_name: str | None = None
    # What only the whole run can tell of the file.
    known: tuple[Finding, ...] = ()
    # Whether the files are hashed, so that the report can be signed.
    digest: bool = False
    # Whether the report lists each violation, however many there are.
    lists_all: bool = False

    @property
    def name(self) -> str:
        return str(self.file)

    def run(self, limits: Limits, progress: Progress | None = None) -> Report:
        if self.lists_all:
            limits = structs.replace(limits, violations=sys.maxsize)
        try:
            return check(
                self.file,
                self.plan,
                name=self.name,
                baseline=self.baseline,
                baseline_name=self.baseline_name,
                limits=limits,
                progress=progress,
                known=self.known,
                digest=self.digest,
            )
        except OSError as error:
            raise UsageError(f"{error.filename or self.file}: cannot be read: {error.strerror}") from None

    def unfinished(self, code: str, why: str) -> Report:
        return unfinished(self.plan, name=self.name, size=None, code=code, why=why)


def check_here(checks: Sequence[LocalCheck]) -> list[Report]:
    """A single check runs in this process, which is quickest, unless it calls code that can crash or hang."""
    limits = Limits.from_environment()
    if len(checks) != 1 or _calls_others_code(checks[0].plan):
        return check_in_workers(checks, limits)
    (only,) = checks
    with progress_bar(only.file.name, wanted=only.plan.deep) as progress, without_garbage_collection():
        return [only.run(limits, progress)]


def _calls_others_code(plan: Plan) -> bool:
    return plan.run or any(rule.plugin for rule in plan.rules.values())


def check_in_workers(checks: Sequence[LocalCheck], limits: Limits) -> list[Report]:
    from concurrent.futures import ThreadPoolExecutor

    from pt2check_app.checking.pool import Pool, WorkerDiedError, WorkerSetup

    def run(one: LocalCheck) -> Report:
        with progress_bar(one.file.name, wanted=len(checks) == 1 and one.plan.deep) as progress:
            try:
                return pool.run(one, progress=progress)
            except WorkerDiedError as error:
                return error.report

    if not checks:
        return []
    size = min(len(checks), usable_cores())
    # A worker that converts imports torch only once it has started the converters, so that both do so at once.
    warm = all(one.plan.deep and not (one.plan.convert or one.plan.converted) for one in checks)
    setup = WorkerSetup(limits, warm=warm, prepare=escape_standard_error)
    # torch has threads that Python does not count.
    fork = sys.platform == "linux" and threading.active_count() == 1 and "torch" not in sys.modules
    # The pool closes first, so that after an interrupt or an error the threads have nothing left to wait for.
    with ThreadPoolExecutor(size) as threads, closing(Pool(size, setup, fork=fork)) as pool:
        return list(threads.map(run, checks))


def check_on_server(
    server: str,
    files: Mapping[Path, Options],
    policy: str | None,
    baselines: Mapping[Path, Path],
    labels: Labels | None = None,
) -> list[Report]:
    from concurrent.futures import ThreadPoolExecutor

    from pt2check_app.client import ServerError, no_answer, verify_remote

    def ask(file: Path) -> Report:
        options = files[file]
        with progress_bar(file.name, wanted=options.needs_weights and len(files) == 1) as progress:
            try:
                report = verify_remote(
                    server, file, options, policy=policy, baseline=baselines.get(file), progress=progress, labels=labels
                )
            except ServerError as error:
                return no_answer(str(file), error)
        return report.named(clip(str(file)))

    with ThreadPoolExecutor(_MOST_REQUESTS) as threads:
        return list(threads.map(ask, files))
