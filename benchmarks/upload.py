"""The time of a verified upload, against a bare route that only hashes and stores the same bytes.

python -m benchmarks.upload gpt2.pt2
"""

import argparse
import hashlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from fastapi import FastAPI, Request

from tests.servers import Process, free_port, running_server

bare = FastAPI()


@bare.post("/store")
async def hash_and_store(request: Request) -> str:
    """It does not parse a form, so that both kinds of upload are held to the same floor."""
    digest = hashlib.sha256()
    with tempfile.TemporaryFile() as file:
        async for chunk in request.stream():
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()


def post(url: str, arguments: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(["curl", "--silent", "--show-error", "--fail", "--output", os.devnull, *arguments, url], check=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a program that passes")
    parser.add_argument("--rounds", type=int, default=9)
    given = parser.parse_args()
    kinds = {"raw": ["-X", "POST", "-T", str(given.file)], "multipart": ["-F", f"file=@{given.file}"]}

    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder)) as server:
        port = free_port()
        command = [sys.executable, "-m", "uvicorn", "benchmarks.upload:bare", f"--port={port}"]
        floor = Process(command, os.environ, Path(folder, "bare.log"))
        try:
            floor.wait_for(f"http://127.0.0.1:{port}/docs")
            urls = {"bare": f"http://127.0.0.1:{port}/store", "pt2check": f"{server.url}/v1/verify"}
            for _ in range(given.rounds + 1):
                for kind, arguments in kinds.items():
                    for name, url in urls.items():
                        times[kind, name].append(post(url, arguments))
        finally:
            floor.kill()

    print(f"{given.file.stat().st_size:,} bytes; medians of {given.rounds} interleaved rounds, after one to warm up")
    for kind in kinds:
        least, ours = (statistics.median(times[kind, name][1:]) for name in urls)
        print(f"{kind:10} bare {least:.3f} s   pt2check {ours:.3f} s   ratio {ours / least:.2f}")


if __name__ == "__main__":
    main()
