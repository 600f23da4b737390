"""Deliveries from registries. The signature is their only authentication."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request
from starlette.concurrency import run_in_threadpool

from pt2check_app.jobs.intake import submit_delivery
from pt2check_app.registries.mlflow.adapter import HEADERS
from pt2check_app.registries.signatures import STANDARD_HEADERS
from pt2check_app.routes.dependencies import AppState, Current
from pt2check_app.web.openapi import delivery
from pt2check_app.web.problems import documented
from pt2check_schemas.webhooks import MlflowEvent, Receipt, VersionRegistered, VersionVerified

router = APIRouter(tags=["Webhooks"], responses=documented(400, 401, 404, 413, 503))
callbacks = APIRouter(tags=["Webhooks"])

ACCEPTED: dict[str, Any] = {"status_code": 202, "response_description": "The job is stored, or none is called for."}


@router.post("/v1/webhooks/mlflow", summary="MLflow's events", openapi_extra=delivery(MlflowEvent, HEADERS), **ACCEPTED)
async def mlflow_webhook(request: Request, current: Current) -> Receipt:
    """A new version or a moved alias starts a job. `pt2check mlflow setup` creates the webhook."""
    return await _accept(request, current, "mlflow", secret="mlflow_webhook_secret")


@router.post(
    "/v1/webhooks/generic",
    summary="An in-house registry's events",
    openapi_extra=delivery(VersionRegistered, STANDARD_HEADERS),
    **ACCEPTED,
)
async def generic_webhook(request: Request, current: Current) -> Receipt:
    """Signed as Standard Webhooks describes."""
    return await _accept(request, current, "generic", secret="webhook_secret")


@callbacks.post("version.verified", summary="The verdict, sent to an in-house registry")
def version_verified(body: VersionVerified) -> None:
    """Sent to `PT2CHECK_WEBHOOK_CALLBACK_URL`, signed with each secret, until the answer is 2xx or 410."""


async def _accept(request: Request, current: AppState, registry: str, *, secret: str) -> Receipt:
    service = current.service
    if not getattr(service.settings, secret):
        raise HTTPException(404, f"this route is off, because PT2CHECK_{secret.upper()} is not set")
    body = await current.uploads.delivery(request)
    return await run_in_threadpool(submit_delivery, service, service.registries[registry], body, request.headers)
