"""Stored verdicts, as the gate asks for them."""

from typing import Literal

from pydantic import Field

from pt2check_schemas.base import Input, Output
from pt2check_schemas.labels import Name
from pt2check_schemas.report import Report

CaveatCode = Literal["registry-baseline", "registry-caveat", "registry-code"]


class Caveat(Input):
    """Something about a registered version that a check of one of its files does not cover."""

    code: CaveatCode
    what: str = Field(max_length=300)
    why: str = Field(max_length=300)


class Packaging(Input):
    """What a file's verdict depends on because the file is part of a registered version."""

    caveats: tuple[Caveat, ...] = Field((), max_length=20)
    loaded_by: Name | None = Field(None, description="The registry whose own loader would load this file.")
    picks_device: bool = Field(False, description="Whether that loader chooses a device by what the host has.")


class RecordLookup(Output):
    """What a server requires of a model, and what it knows about one file."""

    policy: str
    baseline_alias: str | None = Field(description="The alias whose version is the baseline of the model's others.")
    report: Report | None = Field(
        description="The verdict on these bytes and terms or, if a stricter check has failed since, that one's."
    )
    unknown_model: bool = Field(False, description="No report has that `model`, and no pattern gives it a policy.")
