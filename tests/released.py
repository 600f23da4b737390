"""The code of a release, from git's history."""

import io
import os
import subprocess
import zipfile

import pytest

from tests.checking import TOP

COMMITS = {"0.1.0": "bb5eca9"}


def python_path_of(release, folder):
    """What to put in PYTHONPATH to run it."""
    roots = ("app", "schemas", "verifier")
    archive = subprocess.run(["git", "archive", "--format=zip", COMMITS[release], *roots], cwd=TOP, capture_output=True)
    if archive.returncode:
        pytest.skip("the released commit is not in this checkout's history")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)
    return os.pathsep.join(str(folder / root) for root in roots)
