"""The signed statement about one check: an in-toto Statement, version 1, with a predicate of our own."""

from datetime import datetime
from typing import Any, Literal

from pydantic import ConfigDict, Field

from pt2check_schemas.base import Output
from pt2check_schemas.report import Verdict

PAYLOAD_TYPE = "application/vnd.in-toto+json"


class Digest(Output):
    sha256: str


class Resource(Output):
    """A file or a policy, as in-toto describes one."""

    name: str
    digest: Digest


class Predicate(Output):
    """The verdict, and all that it depends on."""

    verdict: Verdict
    checked_at: datetime
    tool_version: str
    options: dict[str, Any] = Field(description="Those that the caller gave, by their names in Python.")
    policy: Resource
    overrides: list[str] = Field(description="The globs of each `[[override]]` of the policy that applied.")
    baseline: Resource | None
    accepted: Digest | None = Field(description="Of the accepted findings.")
    weakened_by: list[str] = Field(description="The options that may have let through what the policy would not.")
    model: str | None = None
    version: str | None = None


class Statement(Output):
    """Its one subject is the file."""

    model_config = ConfigDict(populate_by_name=True)

    type: Literal["https://in-toto.io/Statement/v1"] = Field(alias="_type")
    subject: list[Resource] = Field(min_length=1, max_length=1)
    predicate_type: Literal["urn:pt2check:verdict:v1"] = Field(alias="predicateType")
    predicate: Predicate


class Admission(Output):
    """What `pt2check gate --attestation` answers."""

    passed: bool
    file: str
    sha256: str
    refusals: list[str]
    attested: Predicate | None = Field(description="Set if a trusted key signed a statement about these bytes.")
