"""The rules and dialects, described from their registries."""

from pt2check.dialects.dialect import Dialect
from pt2check.errors import UsageError
from pt2check.plan import Policy
from pt2check.rules import RULES
from pt2check.spelling import suggest
from pt2check_schemas.listings import DialectInfo, RuleInfo

_LISTS = {
    "allow": "allows only",
    "allow_tags": "allows only the tags",
    "also_allow": "also allows",
    "deny": "denies",
    "deny_tags": "denies the tags",
    "dtypes": "allows only the dtypes",
    "deny_dtypes": "denies the dtypes",
    "custom_ops": "declares",
}


def rule_info(name: str) -> RuleInfo:
    if name not in RULES:
        raise UsageError(f"unknown rule `{name}`; {suggest(name, sorted(RULES))}")
    summary, why, fix = RULES[name].sections
    return RuleInfo(name=name, severity=RULES[name].severity, summary=summary, why=why, fix=fix)


def rule_infos() -> list[RuleInfo]:
    return [rule_info(name) for name in sorted(RULES)]


def dialect_infos(policy: Policy) -> list[DialectInfo]:
    return [_describe(policy.dialects.find(name)) for name in policy.dialects.names()]


def _describe(dialect: Dialect) -> DialectInfo:
    info = DialectInfo(
        name=dialect.name,
        description=dialect.description,
        extends=dialect.parent.name if dialect.parent else None,
        origin=dialect.origin,
    )
    if definition := dialect.definition:
        listed = {words: getattr(definition, field) for field, words in _LISTS.items()}
        info.restrictions = [f"{words} {', '.join(names)}" for words, names in listed.items() if names]
        if definition.max_rank is not None:
            info.restrictions.append(f"allows at most {definition.max_rank} dimensions")
    return info
