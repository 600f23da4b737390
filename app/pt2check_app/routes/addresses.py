"""Addresses for headers."""

from fastapi import Request


def address(request: Request, path: str) -> str:
    """Under the prefix that a proxy serves us at, if there is one."""
    return f"{request.scope.get('root_path', '')}{path}"
