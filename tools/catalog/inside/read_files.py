"""Has the installed torch load and run files, and records what happened.

Usage: read_files PROGRAM FILES OUTPUT. PROGRAM is a file with dynamic sizes that this release wrote, FILES an object of
paths by name. Names that OUTPUT already holds are not tried again. Loading runs code, so the files must be trusted.
"""

import gc
import importlib
import json
import os
import signal
import sys
import zipfile
from pathlib import Path
from typing import Any

from .registry import torch

_SECONDS_A_FILE = 300


def load(path: str) -> list[Any]:
    """Load a file's programs in the way that its writer intended."""
    with zipfile.ZipFile(path) as archive:
        programs = [Path(name) for name in archive.namelist() if Path(name).parent.name == "models"]
    if programs and all(program.stem != "model" for program in programs):
        package = importlib.import_module("torch.export.pt2_archive._package")
        return list(package.load_pt2(path).exported_programs.values())
    return [torch.export.load(path)]


def run(program: Any) -> list[float]:
    """Call a program on its sample inputs, and reduce each tensor that it returns to a number."""
    args, kwargs = program.example_inputs
    torch.manual_seed(0)
    leaves = torch.utils._pytree.tree_leaves(program.module()(*args, **kwargs))
    tensors = (leaf.detach() for leaf in leaves if isinstance(leaf, torch.Tensor))
    return [float(tensor.to(torch.complex128).abs().nan_to_num(0, 0, 0).sum()) for tensor in tensors]


def attempt(path: str) -> dict[str, Any]:
    try:
        programs = load(path)
    except Exception as error:
        return {"outcome": "load-fails", "error": _root_cause(error)}
    if not all(program.example_inputs for program in programs):
        return {"outcome": "loads"}
    # One way to call it is enough: some programs run only with gradients off.
    for mode in (torch.enable_grad, torch.no_grad):
        try:
            with mode():
                return {"outcome": "runs", "sums": [total for program in programs for total in run(program)]}
        except Exception as error:
            cause = _root_cause(error)
    return {"outcome": "run-fails", "error": cause}


def attempt_in_child(path: str) -> dict[str, Any]:
    """Keep what one file imports or registers from helping the next."""
    receive, send = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(_SECONDS_A_FILE)
            with os.fdopen(send, "w") as pipe:
                json.dump(attempt(path), pipe)
        finally:
            os._exit(0)
    os.close(send)
    with os.fdopen(receive) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    result: dict[str, Any] = json.loads(answer) if answer else {"outcome": "load-fails", "error": "the process died"}
    return result


def _root_cause(error: BaseException) -> str:
    inner = error.__cause__ or error.__context__
    text = f"{type(error).__name__}: {str(error)[:200]}"
    return f"{_root_cause(inner)} <- {text[:80]}" if inner else text


def main(program: str, files: str, output: str) -> None:
    # One thread, because a child cannot use its parent's thread pool.
    torch.set_num_threads(1)
    # Pays once for the imports of every load and call, and for all of sympy, which the first size expression imports.
    run(torch.export.load(program))
    gc.freeze()
    results = json.loads(Path(output).read_text()) if Path(output).exists() else {}
    for name, path in json.loads(Path(files).read_text()).items():
        if name not in results:
            results[name] = attempt_in_child(path)
    Path(output).write_text(json.dumps(results, indent=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
