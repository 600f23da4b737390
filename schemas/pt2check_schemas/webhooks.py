"""What registries send, and what they get back."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from pt2check_schemas.base import Input, Output
from pt2check_schemas.jobs import Job, Sha256
from pt2check_schemas.labels import Name


class MlflowEventData(Output):
    """The fields that name a version. Each kind of event has others too."""

    name: Name | None = Field(None, examples=["ranker"])
    version: Name | None = Field(None, examples=["12"])
    alias: str | None = None
    source: str | None = None


class MlflowEvent(Output):
    """A delivery of MLflow's webhook."""

    entity: str = Field(examples=["model_version"])
    action: str = Field(examples=["created"])
    data: MlflowEventData
    workspace: str | None = Field(None, pattern=r"^[a-z0-9-]{1,63}$", description="Set if MLflow has workspaces.")


class VersionRegistered(Input):
    """An in-house registry's request to verify a version."""

    model: Name = Field(examples=["ranker"])
    version: Name = Field(examples=["12"])
    artifact_url: str = Field(
        max_length=8192, pattern=r"^https?://[!-~]+$", examples=["https://models.example.com/ranker/12/model.pt2"]
    )
    sha256: Sha256 | None = Field(None, description="If the bytes have another digest, the verdict is `incomplete`.")


class VersionVerified(Output):
    """The callback to an in-house registry. Its `webhook-id` header is the job's id, the same on each retry."""

    # FastAPI's wrapper of a model that is built late makes pydantic warn.
    model_config = ConfigDict(defer_build=False)

    type: Literal["version.verified"] = "version.verified"
    timestamp: datetime
    data: Job


class Receipt(Output):
    """The answer to a delivery."""

    job: str | None = Field(description="The id of the stored job; unset if the event calls for none.")
    detail: str = Field(examples=["accepted"])
