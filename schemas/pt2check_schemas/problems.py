"""The answer to a request that got no report."""

from pydantic import Field

from pt2check_schemas.base import Output


class Problem(Output):
    """A fault of the request or of the server, as RFC 9457 describes it."""

    type: str = "about:blank"
    title: str = Field(examples=["Bad Request"])
    status: int = Field(examples=[400])
    detail: str = Field(examples=["the form has no field named `file`"])
    request_id: str = Field(description="The same id is in the server's log and in the `X-Request-ID` header.")
