"""pt2check beside its peer, `torch.export.load`, and the floor, which only reads and decodes the program's JSON.

    python -m benchmarks.speed FOLDER [--save times.json] [--against earlier.json]

The folder keeps the files between runs, and needs about 7 GB.
"""

import gc
import json
import subprocess
import sys
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import msgspec
import torch
from torch.utils.benchmark import Compare, Measurement, Timer
from torch.utils.benchmark.utils.common import TaskSpec

import pt2check
from benchmarks.files import MAKERS, made

MODELS = ("gpt2", "llama-8", "llama-80")
SECONDS = 3.0
# A child starts with its parent's peak memory, so a small process stands between this one and the one measured.
_PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def floor(path: Path) -> None:
    gc.disable()
    with zipfile.ZipFile(path) as archive:
        msgspec.json.decode(archive.read(next(name for name in archive.namelist() if name.endswith("/model.json"))))
    gc.enable()


def ours(path: Path) -> list[str]:
    return [str(Path(sys.executable).with_name("pt2check")), "verify", str(path)]


def peer(path: Path) -> list[str]:
    return [sys.executable, "-c", "import sys, torch; torch.export.load(sys.argv[1])", str(path)]


def peak_megabytes(command: list[str]) -> float:
    return int(subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, *command])) * 1024 / 1e6


def contenders(path: Path) -> dict[str, Callable[[], object]]:
    run = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    return {
        "floor": partial(floor, path),
        "static": lambda: pt2check.verify(path).raise_for_errors(),
        "deep": lambda: pt2check.verify(path, deep=True).raise_for_errors(),
        "peer": partial(torch.export.load, path),
        "process": partial(run, ours(path)),
        "peer process": partial(run, peer(path)),
    }


def measure(file: str, what: str, action: Callable[[], object]) -> Measurement:
    action()
    gc.collect()
    # `timeit` turns the garbage collector off, which no user does.
    timer = Timer(
        "action()", "gc.enable()", globals={"action": action, "gc": gc}, label="time", sub_label=file, description=what
    )
    return timer.blocked_autorange(min_run_time=SECONDS)


def earlier(path: Path) -> list[Measurement]:
    return [
        Measurement(1, [seconds], TaskSpec("", "", label="time", sub_label=file, description=what, env=path.stem))
        for file, what, seconds in json.loads(path.read_text(encoding="utf-8"))
    ]


def print_ratios(times: dict[tuple[str | None, str | None], float], folder: Path) -> None:
    for file in MODELS:
        time = {what: seconds for (name, what), seconds in times.items() if name == file}
        path = made(file, folder)
        memory = f"{peak_megabytes(ours(path)):.0f} MB against {peak_megabytes(peer(path)):.0f} MB"
        static, deep = time["peer"] / time["static"], time["peer"] / time["deep"]
        click.echo(
            f"{file}: static {static:.0f}x the peer and {time['static'] / time['floor']:.1f}x the floor;"
            f" deep {deep:.1f}x; process {time['peer process'] / time['process']:.1f}x, {memory}"
        )
    for small, large in (
        ("chain-10000", "chain-100000"),
        ("faults-10000", "faults-100000"),
        ("weights-5MB", "weights-5GB"),
    ):
        low, high = (peak_megabytes(ours(made(name, folder))) for name in (small, large))
        growth = times[large, "static"] / times[small, "static"]
        click.echo(f"{small} to {large}: time {growth:.1f}x, memory {high / low:.2f}x ({low:.0f} to {high:.0f} MB)")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--save", type=click.Path(dir_okay=False, path_type=Path), help="Keep the times in this file.")
@click.option("--against", type=click.Path(exists=True, path_type=Path), help="Show the times of an earlier run too.")
def main(folder: Path, save: Path | None, against: Path | None) -> None:
    paths = {name: made(name, folder) for name in MAKERS}
    results = [measure(name, *contender) for name in MODELS for contender in contenders(paths[name]).items()]
    results += [
        measure(name, "static", partial(pt2check.verify, path)) for name, path in paths.items() if name not in MODELS
    ]
    table = Compare(results + (earlier(against) if against else []))
    table.print()
    times = {(result.task_spec.sub_label, result.task_spec.description): result.median for result in results}
    print_ratios(times, folder)
    if save:
        save.write_text(json.dumps([[*key, seconds] for key, seconds in times.items()]), encoding="utf-8")


if __name__ == "__main__":
    main()
