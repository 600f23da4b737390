"""Real `pt2check` processes for tests and benchmarks, listening on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import httpx

T = TypeVar("T")
PT2CHECK = (sys.executable, "-m", "pt2check_app")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def eventually(probe: Callable[[], T | None], seconds: float = 120) -> T:
    """The first true result of `probe`. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not true after {seconds} s")
        time.sleep(0.05)
    return result


def environment(data_dir: Path, **env: object) -> dict[str, str]:
    """This process's variables without its own pt2check settings, and then the given ones."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PT2CHECK_")}
    return inherited | {"PT2CHECK_DATA_DIR": str(data_dir)} | {name: str(value) for name, value in env.items()}


class Process:
    """A program in a process group of its own, which can be killed and started again."""

    def __init__(self, command: Sequence[str | Path], env: Mapping[str, str], log: Path) -> None:
        self.command, self.env, self.log = command, env, log
        self.launch()

    def launch(self) -> None:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log, start_new_session=True)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def wait_for(self, url: str) -> None:
        def answers() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.command} ended:\n{self.log.read_text()}")
            try:
                return httpx.get(url).is_success
            except httpx.TransportError:
                return False

        eventually(answers)


class Server(Process):
    """A `pt2check serve` process."""

    def __init__(self, data_dir: Path, port: int, env: Mapping[str, object]) -> None:
        self.url, self.data_dir = f"http://127.0.0.1:{port}", data_dir
        command = [*PT2CHECK, "serve", "--port", str(port)]
        super().__init__(command, environment(data_dir, **env), data_dir / "serve.log")

    def wait_until_ready(self) -> None:
        self.wait_for(f"{self.url}/readyz")

    def restart(self) -> None:
        self.kill()
        self.launch()
        self.wait_until_ready()


@contextmanager
def running_server(data_dir: Path, *, port: int | None = None, **env: object) -> Iterator[Server]:
    """A ready server. Settings are given by their full names, such as `PT2CHECK_TOKENS="secret"`."""
    server = Server(data_dir, port or free_port(), env)
    try:
        server.wait_until_ready()
        yield server
    finally:
        server.kill()


@contextmanager
def running_worker(data_dir: Path, **env: object) -> Iterator[Process]:
    worker = Process([*PT2CHECK, "worker"], environment(data_dir, **env), data_dir / "worker.log")
    try:
        yield worker
    finally:
        worker.kill()
