"""From a version's `source`, of whatever kind, to the URL of each of its `.pt2` files. All are MLflow's own routes."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, urlsplit

import httpx
import yaml

from pt2check_app.registries.base import Contents, ProgramFile
from pt2check_app.registries.fetching import DoubtfulError, FetchError, RefusedError, RemoteFile, UnavailableError
from pt2check_app.registries.mlflow.api import MlflowApi, Version

PROXY = "api/2.0/mlflow-artifacts/artifacts"
FOLDERS = 10_000
UNLISTED = "MLflow cannot list this version's source, so only the program that its MLmodel file names was looked for"


@dataclass(frozen=True)
class _Tree:
    """A folder that MLflow can list, as the routes that list a path and that download one."""

    root: str
    listing: Callable[[str], httpx.URL]
    content: Callable[[str], httpx.URL]


def _is_program(path: str) -> bool:
    return path.lower().endswith(".pt2")


def _below(uri: str, root: str) -> str | None:
    root = root.rstrip("/") + "/"
    return f"{uri}/".removeprefix(root).strip("/") if f"{uri}/".startswith(root) else None


class Artifacts:
    def __init__(self, api: MlflowApi) -> None:
        self._api = api

    def contents(self, version: Version, baseline_alias: str | None) -> Contents:
        files, caveat = self._files(version)
        baseline = self._api.version_by_alias(version.model, baseline_alias) if baseline_alias and files else None
        if baseline is None or baseline.number == version.number:
            return Contents([ProgramFile(file) for file in files], caveat)
        old = {
            file.name: replace(file, name=f"models:/{baseline.model}/{baseline.number}/{file.name}")
            for file in self._files(baseline)[0]
        }
        if len(files) == len(old) == 1:
            return Contents([ProgramFile(files[0], *old.values())], caveat)
        if unmatched := ", ".join(file.name for file in files if file.name not in old):
            caveat = f"{caveat}; " * bool(caveat) + f"the baseline, version {baseline.number}, has no {unmatched}"
        return Contents([ProgramFile(file, old.get(file.name)) for file in files], caveat)

    def _files(self, version: Version) -> tuple[list[RemoteFile], str | None]:
        uri = self._api.get("model-versions/get-download-uri", name=version.model, version=version.number)
        if trees := self._trees(uri["artifact_uri"], version.run_id):
            return sorted((file for tree in trees for file in self._walk(tree)), key=lambda file: file.name), None
        return self._named_by_mlmodel(version), UNLISTED

    def _trees(self, uri: str, run_id: str | None) -> list[_Tree]:
        parts = urlsplit(uri)
        path = parts.path.strip("/")
        if parts.scheme == "mlflow-artifacts":
            if parts.netloc not in ("", urlsplit(self._api.base).netloc):
                raise RefusedError(f"the version's files are on {parts.netloc}, which is not PT2CHECK_MLFLOW_URL")
            return [self._proxy_tree(path)]
        if (proxied := _below(uri, f"{self._api.base}/{PROXY}")) is not None:
            return [self._proxy_tree(proxied)]
        if parts.scheme == "runs":
            run_id, _, path = path.partition("/")
            # MLflow's client lays the run's logged model of that name over the run's own files: either can be loaded.
            return [self._run_tree(run_id, path), *self._logged_by(run_id, path)]
        # A store that MLflow does not proxy is listed through the logged model or the run that it belongs to.
        for model_id in re.findall(r"/models/(m-[0-9a-f]+)/artifacts", uri):
            root = self._owner(f"logged-models/{model_id}", "model")
            if root and (inside := _below(uri, root)) is not None:
                return [self._model_tree(model_id, inside)]
        root = self._owner("runs/get", "run", run_id=run_id) if run_id else None
        if run_id and root and (inside := _below(uri, root)) is not None:
            return [self._run_tree(run_id, inside)]
        return []

    def _owner(self, path: str, field: str, **query: str) -> str | None:
        try:
            return str(self._api.get(path, **query)[field]["info"]["artifact_uri"])
        except RefusedError:
            return None

    def _logged_by(self, run_id: str, path: str) -> Iterator[_Tree]:
        name, _, inside = path.partition("/")
        if not name:
            return
        experiment = self._api.get("runs/get", run_id=run_id)["run"]["info"]["experiment_id"]
        search = {"experiment_ids": [experiment], "filter": f"source_run_id = '{run_id}'"}
        while True:
            page = self._api.send("POST", "logged-models/search", **search)
            for model in page.get("models", []):
                if model["info"]["name"] == name:
                    yield self._model_tree(model["info"]["model_id"], inside)
                    return
            if not page.get("next_page_token"):
                return
            search["page_token"] = page["next_page_token"]

    def _proxy_tree(self, root: str) -> _Tree:
        url = self._api.url
        return _Tree(root, lambda path: url(PROXY, path=path), lambda path: url(f"{PROXY}/{quote(path)}"))

    def _run_tree(self, run_id: str, root: str) -> _Tree:
        url = self._api.url
        return _Tree(
            root,
            lambda path: url("api/2.0/mlflow/artifacts/list", run_id=run_id, **({"path": path} if path else {})),
            lambda path: url("get-artifact", run_id=run_id, path=path),
        )

    def _model_tree(self, model_id: str, root: str) -> _Tree:
        url, routes = self._api.url, f"2.0/mlflow/logged-models/{quote(model_id, safe='')}/artifacts"
        return _Tree(
            root,
            lambda path: url(f"api/{routes}/directories", **({"artifact_directory_path": path} if path else {})),
            lambda path: url(f"ajax-api/{routes}/files", artifact_file_path=path),
        )

    def _entries(self, tree: _Tree, folder: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for entry in self._api.request("GET", tree.listing(folder)).get("files", []):
            yield posixpath.join(folder, posixpath.basename(entry["path"])), entry

    def _walk(self, tree: _Tree) -> Iterator[RemoteFile]:
        # A source can be one file, which lists as an empty folder, so it is looked for in its parent.
        start = posixpath.dirname(tree.root) if _is_program(tree.root) else tree.root
        folders = [start]
        for seen, folder in enumerate(folders):
            if seen == FOLDERS:
                raise RefusedError(f"the version has more than {FOLDERS:,} folders")
            for path, entry in self._entries(tree, folder):
                if start != tree.root and _below(path, tree.root) is None:
                    continue
                if entry.get("is_dir"):
                    folders.append(path)
                elif _is_program(path):
                    size = int(entry["file_size"]) if "file_size" in entry else None
                    yield RemoteFile(path.removeprefix(start).lstrip("/"), tree.content(path), size)

    def _named_by_mlmodel(self, version: Version) -> list[RemoteFile]:
        def url(path: str) -> httpx.URL:
            return self._api.url("model-versions/get-artifact", name=version.model, version=version.number, path=path)

        try:
            description = yaml.safe_load(self._api.fetcher.read("GET", url("MLmodel")))
            match description:
                case {"flavors": {"pytorch": {"model_data": str(folder)}}}:
                    path = f"{folder}/model.pt2"
                    # A pickled model has the same flavor, so only the file itself tells them apart.
                    with self._api.fetcher.open("GET", url(path)):
                        return [RemoteFile(path, url(path))]
                case _:
                    return []
        except yaml.YAMLError:
            raise RefusedError("the version's MLmodel file is not YAML") from None
        except FetchError as error:
            if error.status == httpx.codes.NOT_FOUND:
                return []
            if isinstance(error, UnavailableError) and error.status == httpx.codes.INTERNAL_SERVER_ERROR:
                raise DoubtfulError(f"MLflow cannot read the version's source: {error}") from None
            raise
