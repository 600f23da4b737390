"""Loads and calls packages with the torch that runs it, each in a process of its own, since a bad one may crash.

python -m tools.compiled.load_packages RESULTS.json PACKAGE...

For each package, the results have the sum of what its model `model` returns, or else why it did not.
"""

import importlib
import json
import multiprocessing
import sys
import zipfile
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree

from tools.compiled.write_packages import encoder_call, scorer_call, trust_the_compiler


def load(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        pickled = any(name.endswith("/model/weights_config.json") for name in archive.namelist())
    if pickled:
        packages = importlib.import_module("torch.export.pt2_archive._package")
        return packages.load_pt2(str(path), load_weights_from_disk=True).aoti_runners["model"]
    if not hasattr(torch._inductor, "aoti_load_package"):
        return importlib.import_module("torch._inductor.package").load_package(str(path), "cpu")
    return torch._inductor.aoti_load_package(str(path))


def call(path: Path, answer: Connection) -> None:
    args, kwargs = encoder_call() if path.stem.startswith("encoder") else scorer_call()
    try:
        answer.send(_pytree.tree_leaves(load(path)(*args, **kwargs))[0].sum().item())
    except Exception as error:
        answer.send(f"{type(error).__name__}: {error}"[:300])


def outcome(path: Path) -> float | str:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=call, args=(path, sender))
    process.start()
    process.join()
    result: float | str = receiver.recv() if receiver.poll() else f"the process ended with {process.exitcode}"
    return result


def main(results: str, *paths: str) -> None:
    trust_the_compiler()
    # Each fork would otherwise import these again.
    importlib.import_module("torch._inductor.package")
    importlib.import_module("torch._inductor.codecache")
    Path(results).write_text(json.dumps({path: outcome(Path(path)) for path in paths}, indent=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
