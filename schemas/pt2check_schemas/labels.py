"""What a caller calls a file."""

from pydantic import Field

from pt2check_schemas.base import Input
from pt2check_schemas.jobs import Name


class Labels(Input):
    """They are stored with its report, and signed in its attestation."""

    model: Name | None = Field(None, description="A label to find the report by. It does not choose the policy.")
    version: Name | None = Field(None, description="A label, too.")
