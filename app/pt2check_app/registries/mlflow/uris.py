"""`models:/` URIs, read as MLflow's client reads them: a name is taken as it stands, with no percent-decoding."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

import httpx

from pt2check.errors import UsageError
from pt2check_app.registries.fetching import FetchError
from pt2check_app.registries.mlflow import environment
from pt2check_app.registries.mlflow.api import MlflowApi, Version

FORMS = "models:/NAME/VERSION, models:/NAME@ALIAS, models:/NAME/latest or models:/NAME/STAGE"
NO_UNITY_CATALOG = "Unity Catalog is not supported: download the model, and run `pt2check verify` on its folder"


@dataclass(frozen=True)
class ModelUri:
    """With no number, alias or stage, it stands for the latest version."""

    name: str
    number: str | None = None
    alias: str | None = None
    stage: str | None = None

    @classmethod
    def parse(cls, uri: str) -> Self:
        if environment.uses_unity_catalog():
            raise UsageError(f"MLFLOW_REGISTRY_URI is set, and {NO_UNITY_CATALOG}")
        try:
            parts = urlsplit(uri, allow_fragments=False)
        except ValueError:
            raise UsageError(f"{uri!r} is not {FORMS}") from None
        if parts.netloc.endswith("databricks-uc"):
            raise UsageError(NO_UNITY_CATALOG)
        if parts.scheme != "models" or parts.netloc or not parts.path.startswith("/"):
            raise UsageError(f"{uri!r} is not {FORMS}")
        match parts.path.strip("/").split("/"):
            case [name, suffix] if suffix.isdigit():
                return cls(name, number=suffix)
            case [name, suffix] if suffix.strip():
                return cls(name, stage=None if suffix.lower() == "latest" else suffix)
            case [aliased] if all(aliased.rpartition("@")):
                name, _, alias = aliased.rpartition("@")
                return cls(name, alias=alias)
            case _:
                raise UsageError(f"{uri!r} is not {FORMS}")

    def resolve(self, api: MlflowApi) -> Version:
        """The version that MLflow would load now."""
        said = ""
        if api.workspace and not api.server_info().workspaces:
            raise UsageError(f"MLFLOW_WORKSPACE is {api.workspace}, but this MLflow server has no workspaces")
        try:
            if version := self._find(api):
                return version
        except FetchError as error:
            if error.status not in (httpx.codes.BAD_REQUEST, httpx.codes.NOT_FOUND):
                raise
            said = f"\n{error}"
        if self.name.count(".") == 2:
            said += f"\nIf that is CATALOG.SCHEMA.MODEL: {NO_UNITY_CATALOG}"
        where = f"the workspace {api.workspace}" if api.workspace else "the registry"
        raise UsageError(f"{where} has no model {self.name!r} with {self._wanted()}{said}")

    def _find(self, api: MlflowApi) -> Version | None:
        if self.number:
            return api.version(self.name, self.number)
        if self.alias:
            return api.version_by_alias(self.name, self.alias)
        return api.latest_version(self.name, self.stage)

    def _wanted(self) -> str:
        if self.number:
            return f"a version {self.number}"
        if self.alias:
            return f"the alias {self.alias!r}"
        return f"a version in the stage {self.stage!r}" if self.stage else "any version"
