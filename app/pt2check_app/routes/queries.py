"""Query strings. An unknown parameter is refused, since a misspelt option would otherwise pass unchecked."""

from typing import Literal

from pydantic import ConfigDict, Field, model_validator

from pt2check.errors import UsageError
from pt2check_app.callers import Caller
from pt2check_app.checking.checks import Terms
from pt2check_app.checking.policies import DEFAULT, Policies, refusal
from pt2check_app.service import Service
from pt2check_app.storage.reports import Origin
from pt2check_schemas.base import Input
from pt2check_schemas.labels import Labels, Name
from pt2check_schemas.options import FILE_OPTIONS, Format, Options, PlainOptions, SignedFormat


class QueryString(Input):
    # FastAPI's wrapper of a model that is built late makes pydantic warn.
    model_config = ConfigDict(defer_build=False)

    @model_validator(mode="before")
    @classmethod
    def _without_tracking(cls, given: dict[str, object]) -> dict[str, object]:
        """Chat and mail programs add these to a link, and none can be a misspelt option."""
        return {name: value for name, value in given.items() if not name.startswith("utm_")}


class FormatQuery(QueryString):
    format: Literal[Format, SignedFormat] = Field("json", description="How to write the report.")


class PageQuery(QueryString):
    cursor: Name | None = Field(None, description="The previous page's `next`.")
    limit: int = Field(50, ge=1, le=500)


class OptionsQuery(PlainOptions, QueryString):
    @model_validator(mode="before")
    @classmethod
    def _without_paths(cls, given: dict[str, object]) -> dict[str, object]:
        if name := next((name for name in FILE_OPTIONS if name in given), None):
            raise ValueError(f"`{name}` names files, which go in an upload's form; with curl, use -F {name}=@FILE")
        return given

    def options(self) -> Options:
        return Options(**self.model_dump(include=set(PlainOptions.model_fields)))


class UploadQuery(Labels, OptionsQuery):
    model_config = ConfigDict(defer_build=False)

    policy: Name | None = Field(None, description="One of the server's policies.", examples=["default"])
    name: Name | None = Field(None, description="The file's name in the report; a raw body has none of its own.")

    def terms(self, policies: Policies) -> Terms:
        return Terms(policies.for_caller(self.policy), self.options())

    def admit(self, service: Service) -> Terms:
        """Make each refusal that needs no body."""
        terms = self.terms(service.policies)
        if why := refusal(service.settings, terms.plan.options):
            raise UsageError(why)
        return terms

    def origin(self, caller: Caller) -> Origin:
        return Origin(caller.name, self.model, self.version, self.policy or DEFAULT)
