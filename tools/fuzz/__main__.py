"""Fuzz one target with atheris, which must be installed beside pt2check.

    python -m tools.fuzz TARGET SECONDS

A failing input is written to `tests/data/findings/`, where the tests replay it.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pt2check"]):
    from tools.fuzz.targets import SEEDS, TARGETS, seeds_for


def main(target: str, seconds: str) -> None:
    (SEEDS / "findings").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as corpus:
        for i, seed in enumerate(seeds_for(target)):
            Path(corpus, str(i)).write_bytes(seed)
        flags = [f"-max_total_time={seconds}", "-timeout=20", f"-artifact_prefix={SEEDS}/findings/{target}-"]
        atheris.Setup([sys.argv[0], corpus, *flags], TARGETS[target])
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
