"""Creating MLflow's webhook and testing it, with the cure for each usual mistake."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import httpx

from pt2check_app.checking.files import printable
from pt2check_app.registries.fetching import FetchError
from pt2check_app.registries.mlflow import environment
from pt2check_app.registries.mlflow.adapter import TRIGGERS
from pt2check_app.registries.mlflow.api import MlflowApi
from pt2check_app.registries.mlflow.artifacts import PRESIGNED_ONLY
from pt2check_app.registries.mlflow.permissions import TEST_RECEIVED, ServiceAccount, shortfalls

NAME = "pt2check"
KEY_ADVICE = (
    "Start MLflow with a fixed Fernet key in MLFLOW_WEBHOOK_SECRET_ENCRYPTION_KEY "
    "(`openssl rand -base64 32 | tr +/ -_` makes one). Without it, webhooks stop at MLflow's next restart."
)
REMINDERS = (
    KEY_ADVICE,
    "MLflow caches its webhooks for 60 s (MLFLOW_WEBHOOK_CACHE_TTL). The catch-up finds versions registered meanwhile.",
    "If MLflow has accounts, the service's needs READ on each experiment, and EDIT on each model that is "
    "registered later: MANAGE, if there is a passed alias.",
    "To verify the versions that exist already, run `pt2check backfill`.",
)
WORKSPACE_REMINDERS = (
    "Run this command again for each new workspace. Until then, only the catch-up finds its versions.",
    "Start MLflow with MLFLOW_WEBHOOK_CACHE_TTL=0. Its cache mixes up the workspaces' webhooks, and so loses events.",
)


class SetupError(Exception):
    def __init__(self, what: str, cure: str) -> None:
        super().__init__(f"{what}\n{cure}")


def set_up(api: MlflowApi, url: str, secret: str, alias: str | None, only: Sequence[str]) -> Iterator[str]:
    """Connect every workspace, or those in `only`, and say line by line what was done."""
    try:
        info = api.server_info()
        if info.presigned_only:
            raise SetupError("No version could be verified.", f"{PRESIGNED_ONLY}.")
        workspaces = _chosen(api.workspaces(), only)
    except FetchError as error:
        raise SetupError(str(error), _cure_for_refusal(error)) from None
    lacking: list[str] = []
    for workspace in workspaces:
        where = f" of the workspace {workspace.workspace}" if workspace.workspace else ""
        try:
            webhook_id = _install_webhook(workspace, url, secret)
            yield f"MLflow's webhook {webhook_id}{where} points at {url}."
            account = _send_test(workspace, webhook_id, url)
            lacking += shortfalls(workspace, account)
        except FetchError as error:
            advice = [_cure_for_refusal(error)]
            if error.status == httpx.codes.FORBIDDEN:
                # These are probably the service's own credentials, so the admin may as well learn what else they lack.
                with suppress(FetchError):
                    advice += shortfalls(workspace, ServiceAccount(username=api.username, passed_alias=alias))
            raise SetupError(str(error), "\n".join(advice)) from None
    yield "The service accepted the test delivery."
    if lacking:
        raise SetupError("\n".join(lacking), "Grant that in MLflow, and run this command again.")
    yield "\nWhat this command cannot check:"
    for reminder in (*REMINDERS, *WORKSPACE_REMINDERS) if info.workspaces else REMINDERS:
        yield f"- {reminder}"


def _chosen(workspaces: list[MlflowApi], only: Sequence[str]) -> list[MlflowApi]:
    names = [api.workspace for api in workspaces]
    for name in filter(None, [*only, environment.workspace()]):
        if name not in names:
            raise SetupError(f"MLflow has no workspace {name}.", f"It has: {', '.join(filter(None, names)) or 'none'}.")
    if not workspaces:
        raise SetupError("This account sees no workspace.", "Run this command with an MLflow admin's credentials.")
    return [api for api in workspaces if not only or api.workspace in only]


def _install_webhook(api: MlflowApi, url: str, secret: str) -> str:
    """Create the webhook, or renew the one that has this URL, and return its id."""
    events = [{"entity": entity.upper(), "action": action.upper()} for entity, action in TRIGGERS]
    fields = {"name": NAME, "url": url, "secret": secret, "events": events, "status": "ACTIVE"}
    ours = [hook for page in api.pages("webhooks", "webhooks") for hook in page if hook["url"] == url]
    method, path = ("PATCH", f"webhooks/{ours[0]['webhook_id']}") if ours else ("POST", "webhooks")
    return str(api.send(method, path, **fields)["webhook"]["webhook_id"])


def _send_test(api: MlflowApi, webhook_id: str, url: str) -> ServiceAccount:
    result: dict[str, Any] = api.send("POST", f"webhooks/{webhook_id}/test")["result"]
    status, body = result.get("response_status"), result.get("response_body", "")
    if TEST_RECEIVED not in body:
        answer = f"{status} {body.strip()}" if status else result.get("error_message", "no answer")
        raise SetupError(f"MLflow's test delivery to {url} got: {printable(answer, 600)}", _cure_for_test(status, body))
    return ServiceAccount.from_receipt(json.loads(body)["detail"])


def _cure_for_refusal(error: FetchError) -> str:
    said = str(error).lower()
    match error.status:
        case None if "certificate" in said:
            return f"Set {environment.SERVER_CERTIFICATE}, or {environment.CLIENT_CERTIFICATE}, as for MLflow's client."
        case None:
            return "Check that PT2CHECK_MLFLOW_URL is the address of a running MLflow server."
        case httpx.codes.BAD_REQUEST if "scheme" in said:
            return (
                "MLflow delivers only over https. Put the service behind TLS, or start MLflow with "
                "MLFLOW_WEBHOOK_ALLOWED_SCHEMES=http,https (and, for a private address, "
                "MLFLOW_WEBHOOK_ALLOW_PRIVATE_IPS=true). MLflow does not advise either for production."
            )
        case httpx.codes.BAD_REQUEST if "public" in said:
            return "MLflow delivers to a private address only if started with MLFLOW_WEBHOOK_ALLOW_PRIVATE_IPS=true."
        case httpx.codes.BAD_REQUEST:
            return "Set PT2CHECK_PUBLIC_URL to an address of the service that MLflow can resolve and reach."
        case httpx.codes.UNAUTHORIZED:
            return "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN."
        case httpx.codes.FORBIDDEN if "host header" in said:
            return "Add the host of PT2CHECK_MLFLOW_URL to `mlflow server --allowed-hosts`."
        case httpx.codes.FORBIDDEN:
            return "Only an MLflow admin may manage webhooks: run this command once with an admin's credentials."
        case httpx.codes.INTERNAL_SERVER_ERROR:
            return (
                "MLflow probably cannot decrypt the secret of a stored webhook, as after a restart with another key or "
                f"none. Give it the old key, or empty its `webhook_events` and `webhooks` tables. {KEY_ADVICE}"
            )
        case _:
            return "PT2CHECK_MLFLOW_URL must be a recent MLflow 3 with a SQL store. Unity Catalog is not supported."


def _cure_for_test(status: int | None, body: str) -> str:
    match status:
        case httpx.codes.UNAUTHORIZED if "timestamp" in body:
            return "The clocks of MLflow and of the service are more than five minutes apart."
        case httpx.codes.UNAUTHORIZED if "authentic" in body:
            return "The running service has another PT2CHECK_MLFLOW_WEBHOOK_SECRET than this command."
        case httpx.codes.UNAUTHORIZED | httpx.codes.FORBIDDEN:
            return (
                "MLflow sends no Authorization header, so a proxy in front of the service must let this route through."
            )
        case httpx.codes.NOT_FOUND if "route is off" in body:
            return "Restart the service with PT2CHECK_MLFLOW_URL and PT2CHECK_MLFLOW_WEBHOOK_SECRET set."
        case _:
            return "Start `pt2check serve`, and set PT2CHECK_PUBLIC_URL to the address at which MLflow reaches it."
