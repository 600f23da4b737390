"""Finding, reading and checking policy files."""

from collections.abc import Iterable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from pt2check.common.spelling import suggest
from pt2check.errors import UsageError
from pt2check.plan.patterns import misspelling
from pt2check.plan.ruleset import RuleSet, rule_set
from pt2check.policy.dialects import DialectRegistry, Written, read_dialect_file
from pt2check.policy.documents import digest, mistake, read_toml, validate
from pt2check.policy.planning import Policy, target_release
from pt2check.rules import built_in_rules
from pt2check_schemas.policy import PolicyDocument


@cache
def default_policy() -> Policy:
    document = PolicyDocument.model_construct(version=1)
    return Policy("default", digest({"version": 1}), document, DialectRegistry({}), rule_set(built_in_rules))


def discover_policy(folder: Path) -> Policy:
    """The nearest `pt2check.toml` or `[tool.pt2check]`, from a folder up to the top of its repository."""
    folder = folder.resolve()
    for place in chain([folder], folder.parents):
        if (own := place / "pt2check.toml").is_file():
            return load_policy(own)
        project = place / "pyproject.toml"
        if project.is_file() and _holds_policy(project):
            return load_policy(project)
        if (place / ".git").exists():
            break
    return default_policy()


def load_policy(path: Path) -> Policy:
    data = read_toml(path)
    table = _table(data)
    if table is None and path.name == "pyproject.toml":
        raise UsageError(f"{path}: it has no `[tool.pt2check]` table")
    content = data if table is None else table
    document = validate(PolicyDocument, content, path)
    written: dict[str, Written] = {
        name: (definition, str(path), f"dialects.{name}.") for name, definition in document.dialects.items()
    }
    written.update(read_dialect_file(path.parent / name) for name in document.dialect_files)
    registry = DialectRegistry(written)
    rules = rule_set(built_in_rules)
    _check_names(document, registry, rules, path)
    used = [registry.find(name) for name in (*written, document.dialect) if name]
    used += map(registry.find_backend, document.target.backends if document.target else ())
    definitions = [definition.model_dump(exclude_defaults=True) for d in used for definition in d.definitions()]
    return Policy(document.name or path.stem, digest([content, definitions]), document, registry, rules)


def _holds_policy(project: Path) -> bool:
    # TOML has many spellings of one table, so only its name can be searched for. That spares most runs the parser.
    return b"pt2check" in project.read_bytes() and _table(read_toml(project)) is not None


def _table(data: dict[str, Any]) -> object:
    tool = data.get("tool")
    return tool.get("pt2check") if isinstance(tool, dict) else None


def _check_names(document: PolicyDocument, registry: DialectRegistry, rules: RuleSet, path: Path) -> None:
    try:
        key = "dialect"
        registry.find(document.dialect or "ATEN")
        key = "target.backends"
        for backend in document.target.backends if document.target else ():
            registry.find_backend(backend)
        key = "target.torch"
        target_release(document.target.torch if document.target else None)
    except UsageError as error:
        raise mistake(path, key, str(error)) from None
    _check_rules(document.rules, rules, path, "rules")
    for i, suppression in enumerate(document.suppress):
        _check_rules([suppression.rule], rules, path, f"suppress[{i}].rule")
        if problem := suppression.op and misspelling(suppression.op):
            raise mistake(path, f"suppress[{i}].op", problem)
    for i, dimension in enumerate(document.dynamic):
        if dimension.max is not None and (dimension.min or 0) > dimension.max:
            raise mistake(path, f"dynamic[{i}]", "`min` is above `max`")


def _check_rules(names: Iterable[str], rules: RuleSet, path: Path, key: str) -> None:
    for name in names:
        if name not in rules:
            raise mistake(path, key, f"unknown rule `{name}`; {suggest(name, rules)}")
