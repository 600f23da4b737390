"""What it costs to check a program against all four backends, beside a plain check and beside the real converters.

    python -m benchmarks.backends FILE [--converters]

All times are CPU seconds. `--converters` needs the environment of `.ci/converters`, and loads the file with torch.
"""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

import pt2check
from pt2check.catalog.backends import converters


def _seconds(work: Callable[[], object]) -> float:
    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    started = now()
    work()
    return now() - started


def _compare(title: str, plain: Callable[[], object], asking: Callable[[], object], rounds: int) -> None:
    pairs = [(_seconds(plain), _seconds(asking)) for _ in range(rounds + 1)][1:]
    first, second = (statistics.median(times) for times in zip(*pairs, strict=True))
    click.echo(f"{title}: plain {first:.4f} s, with four backends {second:.4f} s, {second / first:.2f} times")


def _command(file: Path, *flags: str) -> Callable[[], object]:
    command = [sys.executable, "-m", "pt2check_app", "verify", str(file), *flags]
    return partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=False)


def _time_converters(file: Path) -> None:
    from tools.backends import converters as real
    from tools.backends.trial import attempt

    real.silence()
    for backend, converter in real.CONVERTERS.items():
        ours = statistics.median(_seconds(partial(pt2check.verify, file, target_backend=[backend])) for _ in range(9))
        outcome = attempt(converter, file, run=False)
        click.echo(f"{backend}: pt2check {ours:.4f} s; the converter {outcome.seconds:.1f} s, and it {outcome.result}")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--converters", "with_converters", is_flag=True, help="Also time each real converter, once.")
def main(file: Path, with_converters: bool) -> None:
    names = list(converters())
    _compare("in process", partial(pt2check.verify, file), partial(pt2check.verify, file, target_backend=names), 41)
    _compare("command", _command(file), _command(file, *(f"--target-backend={name}" for name in names)), 5)
    if with_converters:
        _time_converters(file)


if __name__ == "__main__":
    main()
