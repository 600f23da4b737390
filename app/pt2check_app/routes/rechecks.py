"""Check the stored bundles again, on other terms."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field

from pt2check.errors import UsageError
from pt2check_app.callers import Caller
from pt2check_app.jobs.rechecks import submit_recheck
from pt2check_app.routes.addresses import address
from pt2check_app.routes.dependencies import Calling, Current, Id
from pt2check_app.routes.queries import OptionsQuery, PageQuery
from pt2check_app.service import Service
from pt2check_app.web.problems import RETRY_AFTER, documented
from pt2check_schemas.fleet import Recheck, RecheckPage, Versions
from pt2check_schemas.labels import Name

router = APIRouter(tags=["Rechecks"])

MOST_UNFINISHED = 10


class RecheckQuery(OptionsQuery):
    policy: Name | None = Field(None, description="One of the server's policies, in place of each report's own.")
    model: Name | None = Field(None, description="A glob, such as `vision-*`.")
    versions: Versions = Field("newest", description="`all` adds older versions, and files with no model's name.")

    def submit(self, service: Service, caller: Caller) -> str:
        """The id of the new recheck."""
        if service.rechecks.unfinished(caller) >= MOST_UNFINISHED:
            raise HTTPException(429, f"{MOST_UNFINISHED} of your rechecks are unfinished", RETRY_AFTER)
        return submit_recheck(
            service, caller, self.options(), policy=self.policy, model=self.model, versions=self.versions
        )


@router.post(
    "/v1/rechecks",
    summary="Start a recheck",
    status_code=202,
    response_description="The recheck is stored. Its address is in the `Location` header.",
    responses=documented(400, 429, 503),
)
def start_recheck(
    request: Request, response: Response, query: Annotated[RecheckQuery, Query()], current: Current, caller: Calling
) -> Recheck:
    """Each report that the caller may see keeps its own policy and options, but for those given. No verdict changes."""
    if request.headers.get("content-length", "0") != "0" or "transfer-encoding" in request.headers:
        raise UsageError("a recheck takes no body; options go in the query, as in `?target_torch=2.16`")
    recheck_id = query.submit(current.service, caller)
    response.headers["Location"] = address(request, f"/v1/rechecks/{recheck_id}")
    return get_recheck(recheck_id, current, caller)


@router.get("/v1/rechecks", summary="List rechecks", responses=documented(400, 503))
def list_rechecks(query: Annotated[PageQuery, Query()], current: Current, caller: Calling) -> RecheckPage:
    """The caller's own; with an admin token, all."""
    return current.service.rechecks.page(caller, cursor=query.cursor, limit=query.limit)


@router.get("/v1/rechecks/{id}", summary="Get a recheck", responses=documented(400, 404, 503))
def get_recheck(id: Id, current: Current, caller: Calling) -> Recheck:
    if (recheck := current.service.rechecks.get(id, caller)) is None:
        raise HTTPException(404, "there is no such recheck; it may be past its retention, or another caller's")
    return recheck
