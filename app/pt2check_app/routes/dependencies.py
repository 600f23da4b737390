"""What routes are handed: the running service, and who is calling."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request
from fastapi.security import HTTPBearer
from starlette.datastructures import QueryParams

from pt2check_app.callers import Caller
from pt2check_app.service import Service
from pt2check_app.storage.tables import ReportRow
from pt2check_app.web import credentials
from pt2check_app.web.auth import Tokens
from pt2check_app.web.pages import is_browser
from pt2check_app.web.sessions import SignIns, is_own_request
from pt2check_app.web.uploads import Uploads
from pt2check_app.web.verifier import Verifier
from pt2check_schemas.labels import Name

bearer = HTTPBearer(auto_error=False, scheme_name="token", description="Not needed if the server has no tokens.")


@dataclass(frozen=True)
class AppState:
    service: Service
    tokens: Tokens
    uploads: Uploads
    verifier: Verifier

    def identify(self, request: Request) -> Caller | None:
        return credentials.identify(request, self.tokens)

    @property
    def sign_ins(self) -> SignIns:
        return SignIns(self.service.sessions, self.tokens, self.service.settings.base_url(""))


async def context(request: Request) -> AppState:
    current: AppState = request.app.state.context
    return current


Current = Annotated[AppState, Depends(context)]


async def caller(request: Request, current: Current, _: Annotated[object, Depends(bearer)]) -> Caller:
    """`bearer` only puts the token in the OpenAPI schema."""
    if (known := current.identify(request)) is None:
        sent = credentials.token_of(request)
        detail = "the token is wrong" if sent else "send a token, as `Authorization: Bearer TOKEN`"
        # For `Basic`, a browser would put its own dialog in front of the sign-in page.
        scheme = "Basic" if credentials.takes_password(request) and not is_browser(request) else "Bearer"
        raise HTTPException(401, detail, {"WWW-Authenticate": f'{scheme} realm="pt2check"'})
    request.state.caller = known.name
    return known


async def own_form(request: Request, current: Current) -> QueryParams:
    """The fields of a form on one of our pages."""
    if not is_own_request(request, current.service.settings.base_url("")):
        raise HTTPException(403, "the form is not from this server's pages; behind a proxy, set PT2CHECK_PUBLIC_URL")
    return QueryParams(await current.uploads.delivery(request))


async def base_url(request: Request, current: Current) -> str:
    return current.service.settings.base_url(str(request.base_url))


Calling = Annotated[Caller, Depends(caller)]
OwnForm = Annotated[QueryParams, Depends(own_form)]
BaseUrl = Annotated[str, Depends(base_url)]
Id = Annotated[Name, Path(examples=["18f3a2b4c5d6e7f80123456789abcdef"])]


def stored_row(id: Id, current: Current, caller: Calling) -> ReportRow:
    if (row := current.service.reports.get(id, caller)) is None:
        raise HTTPException(404, "there is no such report; it may be past its retention, or another caller's")
    return row


StoredReport = Annotated[ReportRow, Depends(stored_row)]
