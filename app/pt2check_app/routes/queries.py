"""Query strings. An unknown parameter is refused, since a misspelt option would otherwise pass unchecked."""

from pydantic import ConfigDict, Field

from pt2check_app.checking.checks import Terms
from pt2check_app.checking.policies import Policies
from pt2check_schemas.base import Input
from pt2check_schemas.jobs import Name
from pt2check_schemas.options import Format, Options


class QueryString(Input):
    # FastAPI's wrapper of a model that is built late makes pydantic warn.
    model_config = ConfigDict(defer_build=False)


class FormatQuery(QueryString):
    format: Format = Field("json", description="How to write the report.")


class UploadQuery(Options, QueryString):
    policy: Name | None = Field(None, description="One of the server's policies.", examples=["default"])
    name: Name | None = Field(None, description="The file's name in the report; a raw body has none of its own.")

    def terms(self, policies: Policies) -> Terms:
        options = Options(**self.model_dump(include=set(Options.model_fields)))
        return Terms(policies.for_caller(self.policy), options)
