"""Verify an upload in the background, and follow jobs."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from pt2check_app.jobs.intake import submit_upload
from pt2check_app.routes.addresses import address
from pt2check_app.routes.dependencies import BaseUrl, Calling, Current, Id
from pt2check_app.routes.queries import PageQuery, UploadQuery
from pt2check_app.storage.jobs import public
from pt2check_app.web.openapi import UPLOAD
from pt2check_app.web.problems import RETRY_AFTER, documented
from pt2check_schemas.jobs import Job, JobPage, JobVerdict
from pt2check_schemas.labels import Name

router = APIRouter(tags=["Jobs"])


class ListQuery(PageQuery):
    model: Name | None = None
    verdict: JobVerdict | None = None


@router.post(
    "/v1/jobs",
    summary="Submit a file",
    status_code=202,
    response_description="The job is stored. Its address is in the `Location` header.",
    openapi_extra=UPLOAD,
    responses=documented(400, 413, 429, 503, 507),
)
async def submit_job(
    request: Request,
    response: Response,
    query: Annotated[UploadQuery, Query()],
    current: Current,
    caller: Calling,
    base_url: BaseUrl,
) -> Job:
    """Status 202 says nothing about the file, whatever its verdict: follow the job, or use `/v1/verify`."""
    service = current.service
    terms = query.admit(service)
    if (waiting := len(await run_in_threadpool(service.jobs.unfinished_uploads))) >= service.settings.queued_jobs:
        raise HTTPException(429, f"{waiting} uploads are waiting already (PT2CHECK_QUEUED_JOBS)", RETRY_AFTER)
    async with current.uploads.receive(request, terms, name=query.name) as check:
        job = await run_in_threadpool(
            submit_upload, service, check, caller, policy=query.policy, model=query.model, version=query.version
        )
    response.headers["Location"] = address(request, f"/v1/jobs/{job.id}")
    return public(job, base_url)


@router.get("/v1/jobs", summary="List jobs", responses=documented(400, 503))
def list_jobs(query: Annotated[ListQuery, Query()], current: Current, caller: Calling, base_url: BaseUrl) -> JobPage:
    """The caller's own jobs and those of registry versions; with an admin token, all."""
    rows = current.service.jobs.page(
        caller, model=query.model, verdict=query.verdict, before=query.cursor, limit=query.limit + 1
    )
    jobs = [public(row, base_url) for row in rows[: query.limit]]
    return JobPage(jobs=jobs, next=jobs[-1].id if len(rows) > query.limit else None)


@router.get("/v1/jobs/{id}", summary="Get a job", responses=documented(400, 404, 503))
def get_job(id: Id, current: Current, caller: Calling, base_url: BaseUrl) -> Job:
    if (job := current.service.jobs.get(id, caller)) is None:
        raise HTTPException(404, "there is no such job; it may be past its retention, or another caller's")
    return public(job, base_url)
