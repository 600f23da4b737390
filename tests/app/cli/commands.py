"""Running the command in this process, on models in the working directory."""

import json
from pathlib import Path

from click.testing import CliRunner

from pt2check_app.cli.main import main
from pt2check_schemas.report import Report


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def reports(*arguments) -> dict[str, Report]:
    result = run("verify", *arguments, "--format", "json")
    assert result.exit_code != 2, result.output
    parsed = [Report.model_validate(json.loads(line)) for line in result.stdout.splitlines()]
    return {Path(report.artifact.name).as_posix(): report for report in parsed}


def write(path, content) -> Path:
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
