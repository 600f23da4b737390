"""The memory and time that checking a real compiled package of 500 MB takes, against a small one. It needs `g++`.

python -m benchmarks.compiled
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

MEGABYTES = (0, 500)
_COMPILE = """
import sys, torch
from tools.compiled.write_packages import trust_the_compiler
trust_the_compiler()
model = torch.nn.Embedding(max(int(sys.argv[2]) * 1000, 1), 250)
program = torch.export.export(model, (torch.zeros(4, dtype=torch.int64),))
settings = {"aot_inductor.precompile_headers": False}
torch._inductor.aoti_compile_and_package(program, package_path=sys.argv[1], inductor_configs=settings)
"""


def cost_of_checking(path: Path) -> tuple[float, float]:
    """The command's peak resident memory in MB, and its CPU seconds."""
    command = [str(Path(sys.executable).with_name("pt2check")), "verify", str(path), "--allow-compiled"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{path.name} did not pass")
    return usage.ru_maxrss / 1000, usage.ru_utime + usage.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # This process stays small, since a child's peak starts at its parent's.
        variables = os.environ | {"TORCHINDUCTOR_CACHE_DIR": folder, "PYTHONWARNINGS": "ignore"}
        for megabytes in MEGABYTES:
            path = Path(folder, f"{megabytes}.pt2")
            subprocess.run([sys.executable, "-c", _COMPILE, path, str(megabytes)], env=variables, check=True)
            memory, seconds = min(cost_of_checking(path) for _ in range(3))
            print(f"a package of {path.stat().st_size / 1e6:5.1f} MB: {memory:.1f} MB of memory, {seconds:.2f} CPU s")


if __name__ == "__main__":
    main()
