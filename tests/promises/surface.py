"""All that a program may rely on, as lines of text: one for each name, flag, parameter, rule and field."""

import inspect
import json

import click

import pt2check
import pt2check.plugin
from pt2check.limits import Limits, variable
from pt2check.policy import default_policy
from pt2check.reference import dialect_infos, rule_infos
from pt2check_app.cli.main import main
from pt2check_app.settings import PREFIX, Settings
from pt2check_schemas.accepted import AcceptedDocument
from pt2check_schemas.attestation import Statement
from pt2check_schemas.diff import Diff
from pt2check_schemas.policy import DialectDocument, PolicyDocument


def python_names():
    yield from (f"pt2check.{name}" for name in pt2check.__all__)
    for parameter in inspect.signature(pt2check.verify).parameters.values():
        yield f"verify({parameter.name}): {parameter.kind.name}, default {parameter.default!r}"
    for name in pt2check.plugin.__all__:
        yield f"pt2check.plugin.{name}"
        yield from (f"pt2check.plugin.{name}.{part}" for part in vars(getattr(pt2check.plugin, name)) if part[0] != "_")


def commands_and_flags(command=main, path="pt2check"):
    for parameter in command.params:
        # No caller writes the name of a positional argument.
        yield f"{path} {'/'.join(parameter.opts) if isinstance(parameter, click.Option) else 'ARGUMENT'}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield f"{path} {name}"
            yield from commands_and_flags(command.get_command(context, name), f"{path} {name}")


def rules_dialects_and_variables():
    yield from (f"rule {info.name}: {info.severity}" for info in rule_infos())
    yield from (f"dialect {info.name}" for info in dialect_infos(default_policy()))
    yield from map(variable, Limits.__struct_fields__)
    yield from (PREFIX + name.upper() for name in Settings.model_fields)


def file_formats():
    for model in (pt2check.Report, PolicyDocument, DialectDocument, AcceptedDocument, Diff, Statement):
        schema = model.model_json_schema()
        for name, table in {model.__name__: schema, **schema.get("$defs", {})}.items():
            yield f"{name} requires {sorted(table.get('required', []))}"
            for field, described in table["properties"].items():
                yield f"{name}.{field}: {json.dumps(_without_prose(described), sort_keys=True)}"


def routes(openapi):
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            yield f"{method.upper()} {path}"
            yield from (f"{method.upper()} {path} {parameter['name']}" for parameter in operation.get("parameters", []))


def _without_prose(described):
    return {key: value for key, value in described.items() if key not in ("title", "description", "examples")}
