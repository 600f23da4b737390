"""Run the real converters on every probe, the most useful first. Needs the converters that `.ci/converters` installs.

    python -m tools.backends.sweep FOLDER [--backend NAME]... [--round NAME]... [--op OPERATOR]...

It can be stopped at any time, and goes on from there when it is started again. Two sweeps can share a folder if they
have no backend in common. `tools.backends.tables` then turns the folder into the tables.
"""

import json
import os
import sys
import time
import traceback
from pathlib import Path

import click
import msgspec

from tools.backends import converters, shortcuts
from tools.backends.bench import Bench
from tools.backends.journal import Entry, Journal
from tools.backends.probes import Call, Whole
from tools.backends.rounds import ROUNDS, probes_of, worth_trying

# Each backend gets this many probes before the next has its turn, so that all have come about as far at any time.
_TURN = 120
_OUR_FAULT = 70


def _work(folder: Path, backends: list[str], name: str, probes: list[Whole | Call], underway: Path) -> None:
    benches = [Bench(folder, backend, underway) for backend in backends]
    for start in range(0, len(probes), _TURN):
        turn = probes[start : start + _TURN]
        for bench in benches:
            for whole in (probe for probe in turn if isinstance(probe, Whole)):
                bench.run_whole(whole)
            bench.run_calls([call for call in turn if isinstance(call, Call) and worth_trying(call, name, bench)])


def _work_through_crashes(folder: Path, backends: list[str], name: str, probes: list[Whole | Call]) -> None:
    """A child does the work. If a converter kills it, that is the probe's outcome, and a new child goes on."""
    underway = folder / f"underway-{backends[0]}.json"
    while True:
        underway.unlink(missing_ok=True)
        if os.fork() == 0:
            try:
                _work(folder, backends, name, probes, underway)
            except BaseException:
                traceback.print_exc()
                os._exit(_OUR_FAULT)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status == 0:
            return
        if status == _OUR_FAULT or not underway.exists():
            sys.exit(1)
        if crash := underway.read_bytes():
            backend, entry = msgspec.json.decode(crash, type=tuple[str, Entry])
            Journal(folder, backend).add(entry)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--backend", "backends", multiple=True, type=click.Choice(list(converters.CONVERTERS)))
@click.option("--round", "rounds", multiple=True, type=click.Choice(list(ROUNDS)))
@click.option("--op", "ops", multiple=True, help="Measure only this operator, such as aten.gru.input.")
def main(folder: Path, backends: tuple[str, ...], rounds: tuple[str, ...], ops: tuple[str, ...]) -> None:
    chosen = list(backends or converters.CONVERTERS)
    (folder / "programs").mkdir(parents=True, exist_ok=True)
    converters.silence()
    shortcuts.warm_up(chosen)
    for backend in chosen:
        (folder / f"{backend}.versions.json").write_text(json.dumps(converters.versions(backend)))
    for name in rounds or ROUNDS:
        probes = probes_of(name, folder, ops)
        click.echo(f"{time.strftime('%X')} {name}: {len(probes)} probes")
        shortcuts.freeze_heap()
        _work_through_crashes(folder, chosen, name, probes)


if __name__ == "__main__":
    main()
