"""The front page: drop a file, read its report. It holds no data, so it needs no token."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from pt2check.report.render.html import theme

# The report's frame inherits this policy, so it must admit the report's inline script. The report narrows it to a hash.
POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

router = APIRouter()


@router.get("/", include_in_schema=False)
def front_page() -> HTMLResponse:
    return HTMLResponse(_page(), headers={"Content-Security-Policy": POLICY})


@cache
def _page() -> str:
    environment = Environment(loader=FileSystemLoader(Path(__file__).with_name("front_page")), autoescape=True)
    return environment.get_template("front.html").render(theme=Markup(theme()))
