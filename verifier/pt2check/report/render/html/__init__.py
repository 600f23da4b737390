"""One HTML file that needs no network. It is complete without scripts, which only add the filters."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from pt2check.report.render import wording
from pt2check.report.render.escaping import code_spans, visible
from pt2check.report.render.html.modules import module_paths, module_tree
from pt2check.report.render.html.picture import picture
from pt2check.report.render.sites import sites
from pt2check.report.render.view import View
from pt2check_schemas.report import Report


def render(reports: Sequence[Report], view: View) -> str:
    return _template().render(reports=reports, repository=view.repository)


def theme() -> str:
    """The colours, type and controls, for other pages that sit beside a report."""
    return _asset("theme.css")


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(prose=_prose, sites=sites, picture=picture, module_paths=module_paths)
    environment.globals.update(wording=wording, module_tree=module_tree)
    script = _asset("report.js")
    return environment.get_template(
        "report.html",
        globals={
            "style": Markup(theme() + _asset("report.css")),
            "script": Markup(script),
            "script_hash": b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        },
    )


def _asset(name: str) -> str:
    return (files(__name__) / "templates" / name).read_text(encoding="utf-8")


def _finalize(value: object) -> object:
    """Escaping markup leaves controls and bidirectional overrides in place, so all text is made visible too."""
    return visible(value) if type(value) is str else value


def _prose(message: str) -> Markup:
    pieces = code_spans(visible(message))
    return Markup().join(Markup("<code>{}</code>").format(piece) if is_code else piece for piece, is_code in pieces)
