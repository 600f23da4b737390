"""Read a stored report."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from pt2check.report.render import MEDIA_TYPES, render
from pt2check_app.routes.dependencies import Calling, Current, Id
from pt2check_app.routes.queries import FormatQuery
from pt2check_app.web.openapi import FAILED, report_response
from pt2check_app.web.problems import documented
from pt2check_schemas.options import Format
from pt2check_schemas.report import Report

router = APIRouter(tags=["Jobs"])


def rendered(report: Report, format: Format) -> Response:
    return Response(render([report], format), media_type=MEDIA_TYPES[format])


@router.get(
    "/v1/reports/{id}",
    summary="Get a report",
    response_class=Response,
    responses={200: report_response("The report, whatever its verdict.", FAILED), **documented(400, 404, 503)},
)
def get_report(id: Id, query: Annotated[FormatQuery, Query()], current: Current, caller: Calling) -> Response:
    """A browser asks for a user name and a password: the password is the token, and the name is ignored."""
    if (report := current.service.reports.get(id, caller)) is None:
        raise HTTPException(404, "there is no such report; it may be past its retention, or another caller's")
    return rendered(report, query.format)
