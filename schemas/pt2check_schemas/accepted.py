"""The file of accepted findings, version 1."""

from typing import Literal

from pydantic import Field

from pt2check_schemas.base import Input
from pt2check_schemas.policy import Text


class AcceptedFinding(Input):
    """One violation of one file. The file and the fingerprint identify it, and the rest is for the reader."""

    file: Text = Field(description="Its path from the folder of the file of accepted findings.")
    rule: Text
    message: str = ""
    fingerprint: Text
    reason: Text | None = None


class AcceptedDocument(Input):
    """What `pt2check accept` writes."""

    version: Literal[1]
    finding: tuple[AcceptedFinding, ...] = ()
