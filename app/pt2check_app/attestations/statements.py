"""What is stated about a check of a whole file."""

from datetime import datetime
from typing import Any

from pt2check_app.checking.files import StoredFile
from pt2check_schemas.attestation import Digest, Predicate, Resource, Statement
from pt2check_schemas.report import Report


def statement_of(
    report: Report,
    file: StoredFile,
    baseline: StoredFile | None,
    *,
    checked_at: datetime,
    options: dict[str, Any],
    weakened_by: list[str],
    model: str | None,
    version: str | None,
) -> Statement:
    checked = report.checked
    predicate = Predicate(
        verdict=report.verdict,
        checked_at=checked_at,
        tool_version=checked.tool_version,
        options=options,
        policy=Resource(name=checked.policy, digest=Digest(sha256=checked.policy_sha256)),
        overrides=checked.overrides,
        baseline=_resource(baseline) if baseline else None,
        accepted=Digest(sha256=checked.accepted_sha256) if checked.accepted_sha256 else None,
        weakened_by=weakened_by,
        model=model,
        version=version,
    )
    return Statement(
        type="https://in-toto.io/Statement/v1",
        subject=[_resource(file)],
        predicate_type="urn:pt2check:verdict:v1",
        predicate=predicate,
    )


def _resource(file: StoredFile) -> Resource:
    return Resource(name=file.name, digest=Digest(sha256=file.sha256))
