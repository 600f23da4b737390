"""Installs real releases in throw-away environments, and records what each knows, writes and reads.

Every step keeps its result in the work folder and is skipped when that is there, so a run can be resumed.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

# The latest patch of each minor release.
TORCH = (
    "2.5.1",
    "2.6.0",
    "2.7.1",
    "2.8.0",
    "2.9.1",
    "2.10.0",
    "2.11.0",
    "2.12.1",
    "2.13.0",
    "2.14.1",
    "2.15.0",
    "2.16.0",
)
LIBRARIES = {
    "executorch": ("executorch==1.6.0", "torch==2.15.0"),
    "libraries": ("transformers==5.27.1", "torchao==0.18.0", "torch==2.13.0", "pillow"),
}

_QUIET = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "PYTHONWARNINGS": "ignore"}


class Environment:
    """One set of packages, installed on first use."""

    def __init__(self, work: Path, name: str, requirements: tuple[str, ...]) -> None:
        self.name = name
        self.requirements = requirements
        self.folder = work / "envs" / name
        self.dumps = work / "dumps" / name
        self.probes = work / "probes" / name
        self.dumps.mkdir(parents=True, exist_ok=True)

    def run(self, script: str, *arguments: Path) -> None:
        """Run a script of `inside/`. Its output, which is mostly torch's warnings, goes to a log."""
        self._install()
        print(f"{self.name}: {script}", flush=True)
        log = self.dumps / f"{script}.log"
        command = [str(self.folder / "bin" / "python"), "-m", f"inside.{script}", *map(str, arguments)]
        with log.open("w") as sink:
            done = subprocess.run(command, cwd=Path(__file__).parent, env=os.environ | _QUIET, stdout=sink, stderr=sink)
        if done.returncode:
            sys.exit(f"{script} failed in {self.name}; see {log}")

    def dump(self, script: str, *arguments: Path, name: str) -> None:
        """Run a script whose last argument is its output, unless that exists."""
        if not (self.dumps / name).exists():
            self.run(script, *arguments, self.dumps / name)

    def _install(self) -> None:
        if any(self.folder.glob("lib/*/site-packages/torch-*.dist-info")):
            return
        uv = [sys.executable, "-m", "uv"]
        subprocess.run([*uv, "venv", "--quiet", "--clear", "--python", sys.executable, str(self.folder)], check=True)
        # Only torch.compile on a GPU uses triton, which adds half a gigabyte to each release.
        excludes = self.folder / "excludes.txt"
        excludes.write_text("triton\n")
        install = [*uv, "pip", "install", "--quiet", "--python", str(self.folder), "--excludes", str(excludes)]
        subprocess.run([*install, *self.requirements, "numpy"], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.catalog.measure", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for environments, probes and results (about 40 GB)")
    parser.add_argument("--corpus", type=Path, help="a folder of more .pt2 files; they are loaded, so trust them")
    options = parser.parse_args()
    work: Path = options.work.resolve()

    releases = [Environment(work, f"torch-{version.rpartition('.')[0]}", (f"torch=={version}",)) for version in TORCH]
    for release in releases:
        release.probes.mkdir(parents=True, exist_ok=True)
        if not (release.dumps / "probes-written").exists():
            release.run("write_probes", release.probes)
            (release.dumps / "probes-written").touch()

    folders = {"probes": work / "probes"} | ({"corpus": options.corpus.resolve()} if options.corpus else {})
    files = {
        f"{label}/{path.relative_to(folder).with_suffix('')}": str(path)
        for label, folder in folders.items()
        for path in sorted(folder.rglob("*.pt2"))
    }
    (work / "files.json").write_text(json.dumps(files, indent=0))

    for release in releases:
        release.dump("dump_torch", release.probes / "perceptron.pt2", name="facts.json")
        release.dump("dump_sizes", name="sizes.json")
        release.dump("dump_reserved", name="reserved.json")
        reads = release.dumps / "reads.json"
        if not reads.exists() or files.keys() - json.loads(reads.read_text()).keys():
            release.run("read_files", release.probes / "dynamic_batch.pt2", work / "files.json", reads)
    for name, requirements in LIBRARIES.items():
        Environment(work, name, requirements).dump(f"dump_{name}", name="facts.json")


if __name__ == "__main__":
    main()
