"""What a page of reports costs as the database grows, and a recheck beside the bare checks.

python -m benchmarks.fleet pages [--postgresql]
python -m benchmarks.fleet recheck gpt2.pt2 [--postgresql]
"""

import argparse
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path

import httpx
import psutil
from sqlalchemy import text

from harness.peers import running_postgres
from harness.servers import Process, eventually, running_server, running_worker
from pt2check.archive.sources import FileSource
from pt2check.archive.thin import ThinUpload
from pt2check.engine import check
from pt2check.limits import Limits
from pt2check.policy import default_policy, make_plan
from pt2check.program.findings import Log
from pt2check.readers.files import read_recording
from pt2check.readers.keeping import weightless_bundle
from pt2check_app.callers import Caller
from pt2check_app.checking.tasks import without_garbage_collection
from pt2check_app.service import Service
from pt2check_app.settings import Settings
from pt2check_app.storage.keys import Filters
from pt2check_app.storage.reports import NewReport, Origin, store
from pt2check_app.storage.tables import first_id_at, now
from pt2check_schemas.options import Options
from pt2check_schemas.report import Artifact, Checked, Need, ProgramSummary, Report, Violation

PAGE = 20
# One report a minute, up to now.
STEP = timedelta(minutes=1)
START = now()
CALLERS = [Caller("ops", admin=True), Caller("team-0"), Caller("newcomer")]
FILTERS = {
    "none": Filters(),
    "model": Filters(model="model-3"),
    "version": Filters(version="2"),
    "model and version": Filters(model="model-3", version="2"),
    "verdict": Filters(verdict="failed"),
    "rule": Filters(rule="op/unknown"),
    "common op": Filters(op="aten.op0"),
    "op of the oldest 50": Filters(op="aten.retired.default"),
    "absent op": Filters(op="aten.absent"),
    "need": Filters(need="transformers"),
    "verdict and op of the oldest 50": Filters(verdict="passed", op="aten.retired"),
    "rule and need": Filters(rule="op/unknown", need="transformers"),
    "since": Filters(since=START - 500 * STEP),
    "until": Filters(until=START - 500 * STEP),
}


@contextmanager
def database(postgresql: bool) -> Iterator[tuple[Path, str | None]]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield Path(folder), stack.enter_context(running_postgres()).url if postgresql else None


def made_up(number: int, total: int, dice: random.Random) -> NewReport:
    """The last thousand of any total are alike, so that a page has as many rows in both databases."""
    age = total - number
    ops = [f"aten.op{index}.default" for index in (0, *dice.sample(range(1, 200), 3))]
    ops += ["aten.retired.default"] if number < 50 else []
    needs = [Need(kind="import", name="transformers.Cache", help="")] if age % 3 == 0 else []
    faults = [Violation(rule="op/unknown", severity="error", fingerprint="", message="", help="")] * (age % 7 == 0)
    report = Report(
        verdict="failed" if faults else "passed",
        artifact=Artifact(name="model.pt2"),
        checked=Checked(tool_version="0", policy_sha256=""),
        programs=[ProgramSummary(name="model", dialects=[], nodes=4, ops=dict.fromkeys(ops, 1), needs=needs)],
        violations=faults,
    )
    moment = START - age * STEP
    origin = Origin(f"team-{age % 2}", f"model-{age // 2 % 10}", str(age // 40))
    return NewReport(report, origin, id=f"{first_id_at(moment.timestamp())}{number:016x}", created_at=moment)


def fill(service: Service, total: int, make: Callable[[int], NewReport]) -> None:
    for start in range(0, total, 5000):
        with service.database.engine.begin() as connection:
            store(connection, [make(number) for number in range(start, min(start + 5000, total))])


def pages(postgresql: bool, large: int) -> None:
    with ExitStack() as stack:
        services = []
        for total in (1000, large):
            folder, url = stack.enter_context(database(postgresql))
            services.append(stack.enter_context(Service(Settings(data_dir=folder, database_url=url))))
            fill(services[-1], total, partial(made_up, total=total, dice=random.Random(0)))
        print(f"The least milliseconds of CPU for a page of {PAGE}, with 1,000 and with {large:,} reports:")
        worst = 0.0
        for name, filters in FILTERS.items():
            cells = []
            for caller in CALLERS:
                rounds = [[page_seconds(service, caller, filters) for service in services] for _ in range(15)]
                few, many = (min(column) * 1000 for column in zip(*rounds, strict=True))
                worst = max(worst, many / few)
                cells.append(f"{caller.name} {few:4.1f} {many:4.1f} ({many / few:.1f}x)")
            print(f"  {name:32} {'   '.join(cells)}")
        print(f"The worst ratio is {worst:.1f}.")


def page_seconds(service: Service, caller: Caller, filters: Filters) -> float:
    """CPU time, here and in PostgreSQL, which depends little on what else the machine does."""
    backends: list[int] = []
    if service.settings.database_url:
        with service.database.engine.connect() as connection:
            backends += connection.scalars(
                text("SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend'")
            )

    def spent() -> float:
        nanoseconds = (int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in backends)
        return time.process_time() + sum(nanoseconds) / 1e9

    started = spent()
    service.reports.page(caller, filters, "", limit=PAGE)
    return spent() - started


def cpu_seconds(processes: list[Process]) -> float:
    everyone = [each for one in processes for each in (psutil.Process(one.process.pid), *one.check_workers())]
    return sum(sum(each.cpu_times()[:2]) for each in everyone)


def recheck(file: Path, postgresql: bool, count: int) -> None:
    plan = make_plan(Options(target_torch="2.16"), default_policy())
    with file.open("rb") as opened:
        bundle = weightless_bundle(read_recording(FileSource(opened), Limits(), Log(), thin=False), Limits())
    assert bundle, "the file has no bundle"
    stored = NewReport(check(file, make_plan(Options(), default_policy())), Origin("ci"), bundle=bundle)
    with database(postgresql) as (folder, url):
        (folder / "bundle").write_bytes(bundle)
        check(ThinUpload(folder / "bundle", stored=True), plan)
        started, cpu_started = time.perf_counter(), time.process_time()
        for _ in range(count):
            with without_garbage_collection():
                check(ThinUpload(folder / "bundle", stored=True), plan)
        wall, cpu = time.perf_counter() - started, time.process_time() - cpu_started
        print(f"{count:,} bundles of {len(bundle):,} bytes in one warm process: {wall:.1f} s, {cpu:.1f} s of CPU")

        with Service(Settings(data_dir=folder, database_url=url)) as service:
            fill(service, count, lambda n: replace(stored, origin=Origin("ci", f"model-{n}"), id=f"{n:032x}"))
        for workers in (1, 2) if postgresql else (1,):
            taken, spent, shares = timed_recheck(folder, url, workers, count)
            print(
                f"a recheck with {workers} worker(s): {taken:.1f} s ({taken / wall:.2f}x), "
                f"{spent:.1f} s of CPU without PostgreSQL's ({spent / cpu:.2f}x); bundles for each: {shares}"
            )


def timed_recheck(folder: Path, url: str | None, workers: int, count: int) -> tuple[float, float, list[int]]:
    env = {"PT2CHECK_DATABASE_URL": url or "", "PT2CHECK_WORKERS": 1}
    with running_server(folder, port=None, flags=["--no-jobs"], **env) as server, ExitStack() as stack:
        # A recheck reads only the database, so its workers need not share a folder, and each has a log of its own.
        folders = [folder / f"worker-{workers}-{n}" for n in range(workers)] if url else [folder]
        processes = [stack.enter_context(running_worker(each, **env)) for each in folders]
        eventually(lambda: all("worker ready" in process.log.read_text() for process in processes))
        http = stack.enter_context(httpx.Client(base_url=server.url, timeout=120))
        started, cpu_started = time.perf_counter(), cpu_seconds([server, *processes])
        address = http.post("/v1/rechecks?target_torch=2.16").headers["location"]
        while (answer := http.get(address).json())["state"] != "done":
            time.sleep(0.5)
        taken, spent = time.perf_counter() - started, cpu_seconds([server, *processes]) - cpu_started
        assert answer["counts"]["passes"] == count, answer["counts"]
        return (
            taken,
            spent,
            [sum(map(int, re.findall(r'"reports": (\d+)', each.log.read_text()))) for each in processes],
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["pages", "recheck"])
    parser.add_argument("file", type=Path, nargs="?", help="a program that passes")
    parser.add_argument("--postgresql", action="store_true")
    parser.add_argument("--reports", type=int, help="by default 100,000 for pages and 1,000 for a recheck")
    given = parser.parse_args()
    if given.what == "pages":
        pages(given.postgresql, given.reports or 100_000)
    else:
        recheck(given.file, given.postgresql, given.reports or 1000)


if __name__ == "__main__":
    main()
