"""What a caller calls a file."""

from typing import Annotated

from pydantic import Field, StringConstraints

from pt2check_schemas.base import Input

Name = Annotated[str, StringConstraints(min_length=1, max_length=256, pattern=r"^[^\x00-\x1f\x7f]+$")]


class Labels(Input):
    """They are stored with its report, and signed in its attestation."""

    model: Name | None = Field(None, description="A label to find the report by. It does not choose the policy.")
    version: Name | None = Field(None, description="A label, too.")
