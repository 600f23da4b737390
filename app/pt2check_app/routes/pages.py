"""The pages for what is stored: reports, models, their versions, and rechecks."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import Field
from starlette.datastructures import QueryParams

from pt2check.common.grouping import grouped
from pt2check.errors import UsageError
from pt2check_app.fleet.terms import what_if
from pt2check_app.routes.dependencies import BaseUrl, Calling, Current, Id, OwnForm, StoredReport, stored_row
from pt2check_app.routes.queries import PageQuery, QueryString
from pt2check_app.routes.rechecks import RecheckQuery, get_recheck
from pt2check_app.routes.reports import ListQuery
from pt2check_app.storage.keys import REGISTRY
from pt2check_app.storage.reports import entry, report_of
from pt2check_app.web.pages import lists, page
from pt2check_app.web.pages.comparison import Stored, comparison
from pt2check_app.web.pages.fields import recheck_form
from pt2check_app.web.pages.forms import WrongFieldError, read_form, require_admitted
from pt2check_app.web.pages.history import history
from pt2check_schemas.labels import Name

router = APIRouter(include_in_schema=False)

MOST_COUNTED = 10_000


class ModelsQuery(QueryString):
    search: str = ""
    skip: int = Field(0, ge=0)


class ModelQuery(QueryString):
    # In a path, a name such as `team/ranker` or `..` would not survive browsers and proxies.
    name: Name
    owner: Name | None = None
    skip: int = Field(0, ge=0)


class PairQuery(QueryString):
    old: Name
    new: Name


@router.get("/reports")
def reports_page(request: Request, current: Current, caller: Calling, base_url: BaseUrl) -> Response:
    service = current.service
    given = {name: text for name, text in request.query_params.items() if name in ListQuery.model_fields and text}
    try:
        query = read_form(ListQuery, request.query_params)
    except WrongFieldError as mistake:
        return page(request, "reports.html", 400, given=given, mistake=mistake)
    filters = query.filters(service.reports, caller)
    found = service.reports.page(caller, filters, base_url, cursor=query.cursor, limit=query.limit)
    count = service.overview.count(caller, filters, MOST_COUNTED + 1)
    return page(request, "reports.html", given=given, mistake=None, found=found, count=count, most=MOST_COUNTED)


@router.get("/suggestions")
def suggestions(current: Current, caller: Calling, model: Name | None = None) -> Response:
    """Asked for only when a field is entered, since it reads many reports."""
    return JSONResponse(lists.suggestions(current.service, caller, model), headers={"Cache-Control": "no-store"})


@router.get("/reports/{id}")
def report_page(request: Request, row: StoredReport, base_url: BaseUrl) -> Response:
    return page(request, "stored_report.html", report=report_of(row), entry=entry(row, base_url))


@router.get("/models")
def models_page(request: Request, current: Current, caller: Calling) -> Response:
    query = read_form(ModelsQuery, request.query_params)
    found = lists.list_models(current.service, caller, query.search, query.skip)
    return page(request, "models.html", search=query.search, found=found)


@router.get("/model")
def model_page(request: Request, current: Current, caller: Calling) -> Response:
    query = read_form(ModelQuery, request.query_params)
    by_owner = grouped((row.owner or REGISTRY, row) for row in current.service.reports.current(caller, [query.name]))
    if query.owner is None and len(by_owner) > 1:
        namesakes = [lists.summary(query.name, by_owner[owner]) for owner in sorted(by_owner)]
        return page(request, "namesakes.html", name=query.name, namesakes=namesakes)
    owner = query.owner or next(iter(by_owner), "")
    found = history(current.service, caller, query.name, by_owner.get(owner, []), query.skip)
    if not found.files:
        raise HTTPException(404, "there is no report of this model; they may be past retention, or another caller's")
    return page(request, "model.html", name=query.name, owner=owner, owners=len(by_owner), history=found)


@router.get("/compare")
def comparison_page(request: Request, current: Current, caller: Calling) -> Response:
    query = read_form(PairQuery, request.query_params)
    old, new = (Stored(stored_row(report_id, current, caller)) for report_id in (query.old, query.new))
    return page(request, "compare.html", step=comparison(old, new))


@router.get("/rechecks")
def rechecks_page(request: Request, current: Current, caller: Calling) -> Response:
    return _rechecks(request, current, caller, request.query_params)


@router.post("/rechecks")
def start_recheck_from_page(request: Request, form: OwnForm, current: Current, caller: Calling) -> Response:
    service = current.service
    try:
        query = read_form(RecheckQuery, form)
        require_admitted(query, lambda each: what_if(service.policies.named(each.policy), each.options().given()))
        if query.model and query.model.lower() == "all" and not service.reports.has_model(query.model, caller):
            query = query.model_copy(update={"model": None})
        recheck_id = query.submit(service, caller)
    except WrongFieldError as mistake:
        return _rechecks(request, current, caller, form, mistake)
    except UsageError as error:
        return _rechecks(request, current, caller, form, WrongFieldError(str(error), ["model"]))
    return RedirectResponse(f"rechecks/{recheck_id}", 303)


@router.get("/rechecks/{id}")
def recheck_page(request: Request, id: Id, current: Current, caller: Calling) -> Response:
    return page(request, "recheck.html", recheck=get_recheck(id, current, caller))


def _rechecks(
    request: Request, current: Current, caller: Calling, given: QueryParams, mistake: WrongFieldError | None = None
) -> Response:
    query = read_form(PageQuery, request.query_params)
    found = current.service.rechecks.page(caller, cursor=query.cursor, limit=query.limit)
    values = {"found": found, "given": given, "form": recheck_form(current.service), "mistake": mistake}
    return page(request, "rechecks.html", 400 if mistake else 200, None, **values)
