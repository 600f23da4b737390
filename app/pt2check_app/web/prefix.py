"""Serving under a path prefix, behind a proxy that may or may not take the prefix off."""

import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

PLAIN_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)+", re.ASCII)


class PrefixMiddleware:
    """Gives each request the form that ASGI asks for: `root_path` is the prefix, and `path` starts with it."""

    def __init__(self, app: ASGIApp, public_url: str) -> None:
        self._app = app
        self._configured = urlsplit(public_url).path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (prefix := self._configured or _forwarded(scope)):
            scope["root_path"] = prefix
            if scope["path"] == prefix:
                scope["path"] += "/"
            elif not scope["path"].startswith(f"{prefix}/"):
                scope["path"] = prefix + scope["path"]
        await self._app(scope, receive, send)


def own_path(scope: Scope) -> str:
    """The request's path without the prefix."""
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    return path


def _forwarded(scope: Scope) -> str:
    prefix = Headers(scope=scope).get("x-forwarded-prefix", "").rstrip("/")
    return prefix if PLAIN_PREFIX.fullmatch(prefix) else ""
