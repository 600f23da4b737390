"""The calls to MLflow's REST API."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import httpx

from pt2check.errors import UsageError
from pt2check.limits import Limits
from pt2check_app.registries.fetching import Fetcher, Location, RefusedError, UnavailableError, basic, redacted
from pt2check_app.settings import Settings

PAGE = 200


@dataclass(frozen=True)
class Version:
    model: str
    number: str
    created: int
    run_id: str | None
    tags: dict[str, str]
    aliases: list[str]

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> Self:
        tags = {tag["key"]: tag.get("value", "") for tag in fields.get("tags", [])}
        created = int(fields["creation_timestamp"])
        return cls(fields["name"], fields["version"], created, fields.get("run_id"), tags, fields.get("aliases", []))


def _authorization() -> str | None:
    """From the variables that MLflow's own client reads, in its order."""
    username, password = os.environ.get("MLFLOW_TRACKING_USERNAME"), os.environ.get("MLFLOW_TRACKING_PASSWORD")
    if username and password:
        return basic(username, password)
    token = os.environ.get("MLFLOW_TRACKING_TOKEN")
    return f"Bearer {token}" if token else None


class MlflowApi:
    def __init__(self, settings: Settings, limits: Limits) -> None:
        if not settings.mlflow_url:
            raise UsageError("set PT2CHECK_MLFLOW_URL to the address of the MLflow server")
        server = Location.parse(str(settings.mlflow_url), _authorization())
        self.base = str(server.prefix).rstrip("/")
        self.fetcher = Fetcher([server, *(Location.parse(str(url)) for url in settings.artifact_urls)], limits)

    def url(self, path: str, /, **query: str | int) -> httpx.URL:
        return httpx.URL(f"{self.base}/{path}", params=query or None)

    def request(self, method: str, url: httpx.URL, body: dict[str, Any] | None = None) -> Any:
        try:
            return json.loads(self.fetcher.read(method, url, json=body))
        except RefusedError as error:
            # The operator can mend credentials, and then no version should have been lost.
            if error.status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
                raise UnavailableError(str(error), error.status) from None
            raise
        except ValueError:
            raise UnavailableError(f"{redacted(url)} did not answer with JSON") from None

    def get(self, path: str, **query: str | int) -> Any:
        return self.request("GET", self.url(f"api/2.0/mlflow/{path}", **query))

    def send(self, method: str, path: str, **body: Any) -> Any:
        return self.request(method, self.url(f"api/2.0/mlflow/{path}"), body)

    def pages(self, path: str, field: str, **query: str | int) -> Iterator[list[Any]]:
        while True:
            page = self.get(path, max_results=PAGE, **query)
            yield page.get(field, [])
            if not page.get("next_page_token"):
                return
            query["page_token"] = page["next_page_token"]

    def version(self, model: str, number: str) -> Version:
        return Version.parse(self.get("model-versions/get", name=model, version=number)["model_version"])

    def version_by_alias(self, model: str, alias: str) -> Version | None:
        try:
            return Version.parse(self.get("registered-models/alias", name=model, alias=alias)["model_version"])
        except RefusedError as error:
            # MLflow answers 404 for an unknown model, but 400 for an unknown alias.
            if error.status in (httpx.codes.BAD_REQUEST, httpx.codes.NOT_FOUND):
                return None
            raise

    def newest_versions(self) -> Iterator[list[Version]]:
        """Pages of every model's versions, the newest first."""
        for page in self.pages("model-versions/search", "model_versions", order_by="creation_timestamp DESC"):
            yield [Version.parse(fields) for fields in page]

    def set_tag(self, model: str, number: str, key: str, value: str) -> None:
        self.send("POST", "model-versions/set-tag", name=model, version=number, key=key, value=value)
