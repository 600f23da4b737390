"""What routes are handed: the running service, and who is calling."""

import base64
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from pt2check_app.service import Service
from pt2check_app.web.auth import Caller, Tokens
from pt2check_app.web.uploads import Uploads
from pt2check_app.web.verifier import Verifier
from pt2check_schemas.jobs import Name

bearer = HTTPBearer(auto_error=False, scheme_name="token", description="Not needed if the server has no tokens.")


@dataclass(frozen=True)
class AppState:
    service: Service
    tokens: Tokens
    uploads: Uploads
    verifier: Verifier


async def context(request: Request) -> AppState:
    current: AppState = request.app.state.context
    return current


Current = Annotated[AppState, Depends(context)]


async def caller(
    request: Request, current: Current, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]
) -> Caller:
    # A link cannot carry a header, so the browser is told to ask for a password, which is the token. It then sends
    # that unasked, on another site's behalf too, so it counts only for reading a report.
    link = request.method == "GET" and request.url.path.startswith("/v1/reports/")
    token = credentials.credentials if credentials else _password(request) if link else None
    if (known := current.tokens.identify(token)) is None:
        detail = "the token is wrong" if token else "send a token, as `Authorization: Bearer TOKEN`"
        raise HTTPException(401, detail, {"WWW-Authenticate": f'{"Basic" if link else "Bearer"} realm="pt2check"'})
    request.state.caller = known.name
    return known


def _password(request: Request) -> str | None:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        username, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return None
    return (password or username) if scheme.lower() == "basic" else None


async def base_url(request: Request, current: Current) -> str:
    return current.service.settings.base_url(str(request.base_url))


Calling = Annotated[Caller, Depends(caller)]
BaseUrl = Annotated[str, Depends(base_url)]
Id = Annotated[Name, Path(examples=["18f3a2b4c5d6e7f80123456789abcdef"])]
