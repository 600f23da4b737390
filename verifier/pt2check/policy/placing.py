"""Fitting a policy to one file by its path: the overrides, suppressions and accepted findings that are about it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from pt2check.errors import UsageError
from pt2check.plan.placement import Accepted, Placement
from pt2check.plan.plan import Plan
from pt2check.policy.accepted import AcceptedFile
from pt2check.policy.globs import matches
from pt2check.policy.planning import Policy, make_plan
from pt2check_schemas.options import Options
from pt2check_schemas.policy import Override, PolicyDocument


def plan_for(file: Path | None, options: Options, policy: Policy, accepted: AcceptedFile | None = None) -> Plan:
    """`accepted` comes from `callers_accepted`, and takes the place of the policy's."""
    if file is None:
        if accepted:
            raise UsageError("findings are accepted by the path of their file, so `accepted` needs a path to check")
        return make_plan(options, policy)
    document = policy.document
    overrides = [override for override in document.override if matches(override.files, policy.folder, file)]
    if overrides:
        document = overridden(document, overrides)
    if any(entry.file for entry in document.suppress):
        own = [entry for entry in document.suppress if not entry.file or matches([entry.file], policy.folder, file)]
        document = document.model_copy(update={"suppress": tuple(own)})
    placement = Placement(
        overrides=tuple(", ".join(override.files) for override in overrides),
        accepted=_accepted_for(file, accepted or policy.accepted, policy),
    )
    return make_plan(options, structs.replace(policy, document=document, placement=placement))


def callers_accepted(path: Path | None, policy: Policy) -> AcceptedFile | None:
    if path is None:
        return None
    refuse_if_locked(policy, "accepted")
    return AcceptedFile.read(path)


def refuse_if_locked(policy: Policy, option: str) -> None:
    if policy.document.locked:
        raise UsageError(f"the policy `{policy.name}` is locked, and `{option}` would weaken it")


def overridden(document: PolicyDocument, overrides: Sequence[Override]) -> PolicyDocument:
    content = document.model_dump(exclude_unset=True)
    for override in overrides:
        suppress = (*content.get("suppress", ()), *override.suppress)
        content = _merged(content, override.model_dump(exclude_unset=True, exclude={"files"})) | {"suppress": suppress}
    return PolicyDocument.model_validate(content)


def _merged(table: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = table.copy()
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(table.get(key), dict)
        merged[key] = _merged(table[key], value) if both_tables else value
    return merged


def _accepted_for(file: Path, accepted: AcceptedFile | None, policy: Policy) -> Accepted | None:
    if accepted is None:
        return None
    granted = policy.accepted
    by_policy = granted is not None and granted.path.resolve() == accepted.path.resolve()
    return Accepted(accepted.path.name, accepted.sha256, by_policy, accepted.about(file))
