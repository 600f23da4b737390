"""What `pt2check gate --server` asks: whether some bytes are good enough for a policy or for a registry's model."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field, ValidationError

from pt2check.errors import UsageError
from pt2check.face.policies import validate
from pt2check_app.checking.checks import Terms
from pt2check_app.fleet.records import RecordTerms, find_record
from pt2check_app.registries.adapters import adapter_named
from pt2check_app.registries.checks import VersionCheck
from pt2check_app.routes.dependencies import Calling, Current
from pt2check_app.routes.queries import QueryString
from pt2check_app.storage.reports import Origin
from pt2check_app.web.openapi import UPLOAD
from pt2check_app.web.problems import documented
from pt2check_schemas.jobs import Sha256
from pt2check_schemas.labels import Name
from pt2check_schemas.options import Options
from pt2check_schemas.records import Packaging, RecordLookup
from pt2check_schemas.report import Report

router = APIRouter(tags=["Records"])


class PackagingQuery(QueryString):
    packaging: str = Field("{}", max_length=8192, description="What the gate found of a registered version, as JSON.")

    def parsed_packaging(self) -> Packaging:
        try:
            return Packaging.model_validate_json(self.packaging)
        except ValidationError:
            raise UsageError("`packaging` is not what `pt2check gate` sends") from None


class ModelQuery(PackagingQuery):
    model: Name = Field(description="The registered model, whose name chooses the policy.", examples=["ranker"])


class RecordQuery(PackagingQuery):
    model: Name | None = Field(None, description="The registered model, whose name chooses the policy.")
    policy: Name | None = Field(None, description="One of the server's policies, in place of the model's.")
    path: Name | None = Field(None, description="The file's path from the policy's folder.")
    sha256: Sha256 = Field(examples=["9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"])
    baseline_sha256: Sha256 | None = None
    registry: Name = Field("mlflow", description="The registry whose `baseline_alias` the answer has.")
    or_stricter: bool = Field(False, description="Failing that, a check with options or a baseline that only ask more.")


@router.get("/v1/records", summary="Look up a record", responses=documented(400, 503))
def get_record(query: Annotated[RecordQuery, Query()], current: Current, caller: Calling) -> RecordLookup:
    """A record counts only for the same bytes, baseline, requirements and version of pt2check."""
    service, model = current.service, query.model
    policies = service.policies
    policy = policies.for_model(model) if model and query.policy is None else policies.for_caller(query.policy)
    plan = Terms(policy, validate(Options, {"path": query.path}, "the query")).plan
    terms = RecordTerms(plan, query.sha256, query.baseline_sha256, query.parsed_packaging())
    or_stricter = query.or_stricter and query.baseline_sha256 is None
    return RecordLookup(
        policy=policy.name,
        baseline_alias=adapter_named(query.registry).baseline_alias(service.settings),
        report=find_record(service.reports, terms, caller, or_stricter=or_stricter),
        unknown_model=bool(model and not policies.singles_out(model) and not service.reports.has_model(model, caller)),
    )


@router.post(
    "/v1/records",
    summary="Make a record",
    response_description="The report, whatever its verdict.",
    openapi_extra=UPLOAD,
    responses=documented(400, 413, 429, 503, 507),
)
async def make_record(
    request: Request, query: Annotated[ModelQuery, Query()], current: Current, caller: Calling
) -> Report:
    """Verify a whole file as the job of a version of this model would. Only the caller and admins see the record."""
    terms = Terms(current.service.policies.for_model(query.model))
    packaging = query.parsed_packaging()
    async with current.uploads.receive(request, terms) as upload:
        check = VersionCheck(upload.terms, upload.file, upload.baseline, packaging=packaging)
        return (await current.verifier.verify(request, check, Origin(caller.name, query.model))).report
