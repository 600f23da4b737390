"""The pages that hold no data: the front page, where a file is dropped, and the API reference."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import HTMLResponse

from pt2check_app.routes.dependencies import Calling, Current
from pt2check_app.routes.verify import VerifyQuery
from pt2check_app.web import pages
from pt2check_app.web.pages.forms import choices

router = APIRouter(include_in_schema=False)


@router.get("/")
def front_page(request: Request, current: Current) -> HTMLResponse:
    if current.identify(request) is None:
        return pages.page(request, "sign_in.html", next="")
    return pages.page(request, "front.html", choices=choices(current.service))


@router.get("/preflight", status_code=204)
def preflight(
    query: Annotated[VerifyQuery, Query()], upload_length: Annotated[int, Header()], current: Current, _: Calling
) -> Response:
    """Would `POST /v1/verify` refuse this? A browser reads no answer until it has sent the whole file."""
    query.admit(current.service)
    current.uploads.admit(upload_length)
    return Response(status_code=204, headers={"Cache-Control": "no-store"})


@router.get("/docs")
def api_reference() -> HTMLResponse:
    return HTMLResponse(pages.render("docs.html"))
