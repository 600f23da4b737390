"""The steps of examples/team/README.md."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.app.cli.commands import run
from tests.checking import TOP

EXAMPLE = TOP / "examples" / "team"
POLICY, ACCEPTED = Path("pt2check.toml"), Path("pt2check-accepted.toml")


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "shop", ignore=shutil.ignore_patterns("dist")))
    export()


def export():
    runpy.run_path("export_models.py", run_name="__main__")


def ci():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(["sh", "ci.sh"], env=os.environ | {"PATH": path}, capture_output=True, text=True)


def test_from_init_through_accept_to_green_and_then_to_a_new_fault():
    POLICY.unlink()
    ACCEPTED.unlink()
    assert run("init", "dist").exit_code == 0
    assert tomllib.loads(POLICY.read_text())["target"]["ops"] == ["shop.soft_clip.default"]
    assert run("verify", "dist").exit_code == 0

    POLICY.write_text(re.sub(r"^# (?=preset|strict|accepted|plugins)", "", POLICY.read_text(), flags=re.MULTILINE))
    ACCEPTED.write_text("version = 1")
    assert "error[serving/fixed-batch]" in run("verify", "dist", "--policy", POLICY).output
    assert run("accept", "dist", "--policy", POLICY).exit_code == 0
    green = ci()
    assert (green.returncode, green.stdout.splitlines()[-1]) == (0, "3 files: 3 passed")
    assert "suppressed: [serving/fixed-batch]" in green.stdout

    models = Path("export_models.py")
    models.write_text(models.read_text().replace("self.head", "self.debug_head"))
    export()
    red = ci()
    assert (red.returncode, red.stdout.splitlines()[-1]) == (1, "3 files: 2 passed, 1 failed")
    assert re.findall(r"^error\[.*", red.stdout, re.MULTILINE) == [
        "error[shop/no-debug-modules]: `debug_head` is for debugging"
    ]
    assert "export_models.py:" in red.stdout
    assert "shop/no-debug-modules" in Path("reports/pt2check.xml").read_text()


def test_the_committed_files_are_green_and_current():
    assert run("verify", "dist", "--policy", POLICY).exit_code == 0
    ACCEPTED.unlink()
    run("accept", "dist", "--policy", POLICY)
    assert ACCEPTED.read_text() == (EXAMPLE / ACCEPTED).read_text()
