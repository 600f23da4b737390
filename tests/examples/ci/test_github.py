import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.examples.ci.pipelines import EXAMPLES, ROOT, load

pytestmark = pytest.mark.full

BASH = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c")
INSTALL, VERIFY = (step for step in load(ROOT / "action.yml")["runs"]["steps"] if "run" in step)
(FETCH,) = (step for step in load(EXAMPLES / "github-workflow.yml")["jobs"]["verify"]["steps"] if "run" in step)


def run_step(job, step, given):
    """The step's process and its outputs. `given` holds the values of expressions, beside the inputs' defaults."""
    defaults = {f"inputs.{name}": spec.get("default") for name, spec in load(ROOT / "action.yml")["inputs"].items()}
    defaults["steps.python.outputs.python-path"] = sys.executable
    env = {name: (defaults | given)[re.fullmatch(r"\$\{\{ (.+) }}", text)[1]] for name, text in step["env"].items()}
    temp = job.workspace.parent
    files = {"GITHUB_OUTPUT": temp / "output", "GITHUB_STEP_SUMMARY": temp / "summary.md"}
    for file in files.values():
        file.write_text("")
    done = job.run(*BASH, step["run"], RUNNER_TEMP=temp, GITHUB_ACTION_PATH=job.workspace / ".pt2check", **files, **env)
    return done, dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())


def test_action_installs_annotates_and_gates(job):
    values = {"vars.PT2CHECK_SOURCE": job.variables["PT2CHECK_SOURCE"]}
    for step in (FETCH, INSTALL):
        done, _ = run_step(job, step, values)
        assert done.returncode == 0, done.stdout
    remote = {"inputs.server": job.variables["PT2CHECK_SERVER"], "inputs.token": job.variables["PT2CHECK_TOKEN"]}

    done, outputs = run_step(job, VERIFY, remote | {"inputs.paths": "dist"})

    assert (done.returncode, outputs["verdict"]) == (1, "failed"), done.stdout
    assert re.search(r"^::error file=.*relu_fused", done.stdout, re.MULTILINE)
    assert "2 files: 1 passed, 1 failed" in job.read("../summary.md")
    reports = Path(outputs["reports"])
    assert {file.suffix for file in reports.iterdir()} == {".sarif", ".html", ".json", ".xml", ".md"}
    (run,) = json.loads((reports / "report.sarif").read_text())["runs"]
    assert [result["level"] for result in run["results"]].count("error") == 1

    good = {"inputs.paths": "\n  dist/good, final.pt2\n", "inputs.args": "--dialect TRAINING\n--strict"}
    done, outputs = run_step(job, VERIFY, good)

    assert (done.returncode, outputs["verdict"]) == (0, "passed"), done.stdout
    assert "strict" in done.stdout

    for wrong in ({"inputs.paths": ""}, {"inputs.paths": "$(touch ran)"}, good | remote | {"inputs.token": "wrong"}):
        done, outputs = run_step(job, VERIFY, wrong)

        assert done.returncode != 0
        assert outputs.get("verdict") != "passed"
    assert not (job.workspace / "ran").exists()


def test_each_step_tells_python_where_its_library_is(job, tmp_path):
    for name in ("tool cache/bin/python", "pt2check/bin/pip", "pt2check/bin/pt2check"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text('#!/bin/sh\necho "$LD_LIBRARY_PATH"\n')
        (tmp_path / name).chmod(0o755)
    values = {"steps.python.outputs.python-path": f"{tmp_path}/tool cache/bin/python", "inputs.paths": "dist"}

    printed = "".join(run_step(job, step, values)[0].stdout for step in (INSTALL, VERIFY))

    assert printed.splitlines() == [f"{tmp_path}/tool cache/lib"] * 3


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_the_workflow_and_the_action(tmp_path):
    for folder in (".git", ".github/workflows", ".pt2check"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(EXAMPLES / "github-workflow.yml", tmp_path / ".github/workflows")
    shutil.copy(ROOT / "action.yml", tmp_path / ".pt2check")
    # actionlint reads an action's inputs and outputs but not its steps, so they are also given to it as a job.
    action = load(ROOT / "action.yml")
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    (tmp_path / ".github/workflows/steps.yml").write_text(json.dumps(workflow, indent=1))

    linted = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True, check=False)

    assert (linted.returncode, linted.stdout, linted.stderr) == (0, "", "")
