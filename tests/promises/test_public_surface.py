"""What programs may rely on. A snapshot here may gain lines, and must never lose or change one."""

import inspect
import json

import click
import httpx

import pt2check
from pt2check.limits import Limits, variable
from pt2check.policy import default_policy
from pt2check.reference import dialect_infos, rule_infos
from pt2check_app.cli.main import main
from pt2check_schemas.policy import DialectDocument, PolicyDocument
from tests.checking import DATA, found
from tests.models import saved
from tests.servers import running_server
from tools.write_rule_reference import PAGE, page


def without_prose(schema):
    if isinstance(schema, dict):
        prose = [key for key in ("title", "description") if isinstance(schema.get(key), str)]
        return {key: without_prose(value) for key, value in schema.items() if key not in [*prose, "examples"]}
    return [without_prose(item) for item in schema] if isinstance(schema, list) else schema


def test_python(snapshot):
    parameters = inspect.signature(pt2check.verify).parameters.values()
    assert (pt2check.__all__, [(p.name, p.kind.name, repr(p.default)) for p in parameters]) == snapshot


def flags(command, path):
    yield from (f"{path} {'/'.join(parameter.opts)}" for parameter in command.params)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield f"{path} {name}"
            yield from flags(command.get_command(context, name), f"{path} {name}")


def test_commands_and_flags(snapshot):
    assert list(flags(main, "pt2check")) == snapshot


def test_routes(snapshot, tmp_path):
    with running_server(tmp_path) as server:
        paths = httpx.get(f"{server.url}/openapi.json").json()["paths"]
    assert {
        f"{method.upper()} {path}": sorted(parameter["name"] for parameter in operation.get("parameters", []))
        for path, operations in paths.items()
        for method, operation in operations.items()
    } == snapshot


def test_rules_dialects_and_limits(snapshot):
    assert {
        "rules": {info.name: info.severity for info in rule_infos()},
        "dialects": [info.name for info in dialect_infos(default_policy())],
        "limits": [variable(name) for name in Limits.__struct_fields__],
    } == snapshot


def test_schemas_of_the_report_and_of_policy_files(snapshot):
    for model in (pt2check.Report, PolicyDocument, DialectDocument):
        assert json.dumps(without_prose(model.model_json_schema()), indent=1, sort_keys=True) == snapshot


def test_a_policy_of_the_first_release_means_the_same():
    report = pt2check.verify(saved("preserved"), policy=DATA / "policies-0.1.0" / "policy.toml")
    assert (report.checked.policy, report.checked.target) == ("release", "torch 2.13, cpu")
    assert (found(report), [entry.reason for entry in report.suppressed]) == (
        ["shapes/not-dynamic"],
        ["the compiler fuses it"],
    )


def test_the_rule_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "run `make docs`"
