"""Checking the files of one command, here or on a server."""

import os
from collections.abc import Sequence
from pathlib import Path

from pt2check.common.text import clip
from pt2check.engine import check, unfinished
from pt2check.errors import UsageError
from pt2check.limits import LimitError, Limits
from pt2check.plan.plan import Plan
from pt2check.policy import default_policy, make_plan
from pt2check_app.cli.progress import progress_bar
from pt2check_schemas.options import Options
from pt2check_schemas.report import Report

_MOST_REQUESTS = 4


def files_in(paths: Sequence[Path]) -> list[Path]:
    """Each file, and the `.pt2` files under each folder, leaving out hidden folders such as `.venv`."""
    files = []
    for path in paths:
        found = [path]
        if path.is_dir():
            inside = (file for file in path.rglob("*") if file.suffix.lower() == ".pt2" and file.is_file())
            found = sorted(f for f in inside if not any(part.startswith(".") for part in f.relative_to(path).parts))
        if not found:
            raise UsageError(f"{path}: the folder holds no .pt2 file")
        files += found
    return files


def check_here(files: Sequence[Path], plan: Plan, baseline: Path | None) -> list[Report]:
    limits = Limits.from_environment()
    workers = min(len(files), os.cpu_count() or 1)
    if len(files) == 1:
        return [_check_one(files[0], plan, baseline, limits, alone=True)]
    from pebble import ProcessExpired, ProcessPool

    reports = []
    with ProcessPool(max_workers=workers) as pool:
        futures = [pool.schedule(_check_one, [file, plan, baseline, limits], timeout=limits.seconds) for file in files]
        for file, future in zip(files, futures, strict=True):
            try:
                reports.append(future.result())
            except TimeoutError:
                why = str(LimitError(limits, "seconds", "the check's time"))
                reports.append(unfinished(plan, name=str(file), size=None, code="time-limit", why=why))
            except ProcessExpired as error:
                why = f"the process that checked it died, with the status {error.exitcode}"
                reports.append(unfinished(plan, name=str(file), size=None, code="worker-died", why=why))
    return reports


def _check_one(file: Path, plan: Plan, baseline: Path | None, limits: Limits, *, alone: bool = False) -> Report:
    with progress_bar(file.name, wanted=alone and plan.deep) as progress:
        try:
            return check(file, plan, name=str(file), baseline=baseline, limits=limits, progress=progress)
        except OSError as error:
            raise UsageError(f"{error.filename or file}: cannot be read: {error.strerror}") from None


def check_on_server(
    server: str, files: Sequence[Path], options: Options, policy: str | None, baseline: Path | None
) -> list[Report]:
    from concurrent.futures import ThreadPoolExecutor

    from pt2check_app.client import ServerError, verify_remote

    def ask(file: Path) -> Report:
        with progress_bar(file.name, wanted=options.deep and len(files) == 1) as progress:
            try:
                report = verify_remote(server, file, options, policy=policy, baseline=baseline, progress=progress)
            except ServerError as error:
                plan = make_plan(Options(), default_policy())
                return unfinished(plan, name=str(file), size=None, code="no-answer", why=str(error))
        report.artifact.name = clip(str(file))
        return report

    with ThreadPoolExecutor(_MOST_REQUESTS) as threads:
        return list(threads.map(ask, files))
