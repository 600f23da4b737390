"""List stored reports, and read one."""

from dataclasses import fields
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import BeforeValidator, ConfigDict, Field, WithJsonSchema

from pt2check.face.formats import MEDIA_TYPES, render
from pt2check.face.signing import in_format
from pt2check_app.callers import Caller
from pt2check_app.fleet.selection import select_reports
from pt2check_app.routes.dependencies import BaseUrl, Calling, Current, StoredReport
from pt2check_app.routes.queries import FormatQuery, PageQuery
from pt2check_app.storage.keys import REGISTRY, Filters
from pt2check_app.storage.reports import Reports, entry, report_of
from pt2check_app.web import pages
from pt2check_app.web.openapi import FAILED, report_response
from pt2check_app.web.problems import documented
from pt2check_schemas.attestation import SIGNED_MEDIA_TYPES
from pt2check_schemas.fleet import ReportPage
from pt2check_schemas.labels import Name
from pt2check_schemas.options import Format, SignedFormat
from pt2check_schemas.report import Report, Verdict

router = APIRouter(tags=["Reports"])


def _in_utc(text: str | datetime) -> datetime:
    """pydantic alone would take `2026` for seconds since 1970."""
    moment = text if isinstance(text, datetime) else datetime.fromisoformat(text)
    if not 1970 <= moment.year < 9999:
        raise ValueError("the year is out of range")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, BeforeValidator(_in_utc), WithJsonSchema({"type": "string"})]


class ListQuery(PageQuery):
    model: Name | None = None
    version: Name | None = None
    verdict: Verdict | None = None
    rule: Name | None = Field(None, description="A rule that it breaks, at any severity.")
    op: Name | None = Field(None, description="An operator that it calls: `aten.add.Tensor`, or `aten.add` for all.")
    need: Name | None = Field(None, description="The name of a need, or the package that brings it.")
    since: Moment | None = Field(None, description="From this date or time on, in UTC unless it names a zone.")
    until: Moment | None = Field(None, description="Before this date or time.")
    owner: Name | None = Field(None, description=f"A caller's name, or `{REGISTRY}`.")
    newest: bool = Field(False, description="Only the last report of each file of each model's newest version.")

    def filters(self, reports: Reports, caller: Caller) -> Filters:
        among = None
        if self.newest:
            current = reports.current(caller, [self.model] if self.model else None)
            among = [row.id for row in select_reports(current, None, "newest")]
        return Filters(**self.model_dump(include={field.name for field in fields(Filters)}), among=among)


class LinkQuery(FormatQuery):
    # Chat and mail programs add parameters of their own to a link, and none can change a stored report.
    model_config = ConfigDict(extra="ignore")


def rendered(report: Report, attestation: str | None, format: Literal[Format, SignedFormat]) -> Response:
    if format != "attestation" and format != "sigstore":
        return Response(render([report], format), media_type=MEDIA_TYPES[format])
    if attestation is None:
        why = "only a whole file gets one, and only if the server had a signing key when it checked the file"
        raise HTTPException(404, f"the report has no attestation: {why}")
    return Response(in_format(attestation, format), media_type=SIGNED_MEDIA_TYPES[format])


@router.get("/v1/reports", summary="List reports", responses=documented(400, 503))
def list_reports(
    query: Annotated[ListQuery, Query()], current: Current, caller: Calling, base_url: BaseUrl
) -> ReportPage:
    """The caller's own reports and those of registry versions; with an admin token, all."""
    reports = current.service.reports
    return reports.page(caller, query.filters(reports, caller), base_url, cursor=query.cursor, limit=query.limit)


@router.get(
    "/v1/reports/{id}",
    summary="Get a report",
    response_class=Response,
    responses={200: report_response("The report, whatever its verdict.", FAILED), **documented(400, 404, 503)},
)
def get_report(row: StoredReport, query: Annotated[LinkQuery, Query()]) -> Response:
    """A browser is asked to sign in. The token is also taken as the password of HTTP Basic authentication."""
    if query.format == "html":
        return HTMLResponse(pages.render("stored_document.html", reports=[report_of(row)], entry=entry(row, "")))
    return rendered(report_of(row), row.attestation, query.format)
