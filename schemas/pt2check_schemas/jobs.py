"""Checks that run in the background."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from pt2check_schemas.base import Output
from pt2check_schemas.report import Verdict

JobState = Literal["queued", "running", "done", "skipped"]
JobVerdict = Literal["passed", "failed", "incomplete", "no-program"]
Trigger = Literal["upload", "webhook", "alias", "catch-up"]
Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$", to_lower=True)]


class ReportLink(Output):
    """The outcome for one file of a job, and where its report is."""

    id: str
    file: str = Field(examples=["data/model.pt2"])
    sha256: str | None
    policy: str
    verdict: Verdict
    errors: int
    warnings: int
    url: str = Field(description="Add `?format=html`, or any other format.")
    attestation_url: str | None = Field(None, description="Set if the server signed the report.")


class Job(Output):
    """The verification of one upload, or of every program of one model version."""

    id: str
    state: JobState = Field(description="`done` and `skipped` are final.")
    verdict: JobVerdict | None = Field(description="The worst verdict among the reports.")
    detail: str | None = Field(description="Why the job waits or was skipped, or what it could not do.")
    registry: str | None = Field(examples=["mlflow"])
    model: str | None = Field(examples=["ranker"])
    version: str | None = Field(examples=["12"])
    trigger: Trigger
    submitter: str = Field(description="The name of the caller's token, or of the registry.")
    created_at: datetime
    finished_at: datetime | None
    reports: list[ReportLink] = Field(description="The worst first.")


class JobPage(Output):
    """Jobs, the newest first."""

    jobs: list[Job]
    next: str | None = Field(description="Pass it as `cursor` for the next page; unset on the last.")
