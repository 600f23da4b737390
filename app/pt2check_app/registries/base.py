"""What the job engine needs of a registry."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from pt2check_app.checking.files import StoredFile
from pt2check_app.registries.fetching import Fetcher, RemoteFile
from pt2check_schemas.jobs import Job, Trigger


class SignatureError(Exception):
    """A delivery is forged, altered or stale."""


@dataclass(frozen=True)
class Event:
    """A delivery that calls for a job. `request` is stored with it, for `Registry.contents`."""

    delivery_id: str
    trigger: Trigger
    model: str
    version: str
    request: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ProgramFile:
    file: RemoteFile
    baseline: RemoteFile | None = None

    def download(self, fetcher: Fetcher, folder: Path) -> tuple[StoredFile, StoredFile | None]:
        file = fetcher.download(self.file, folder / "file")
        return file, fetcher.download(self.baseline, folder / "baseline") if self.baseline else None


@dataclass(frozen=True)
class Contents:
    """A version's programs. `caveat` says what was left out, if anything."""

    programs: list[ProgramFile]
    caveat: str | None = None


class ModelRegistry(Protocol):
    """Every method but `receive` may raise a `FetchError`, and may be called again for the same job."""

    name: str
    fetcher: Fetcher

    def receive(self, body: bytes, headers: Mapping[str, str]) -> Event | str:
        """Authenticate a delivery, and return its event or the reason why it calls for no job."""

    def registered_at(self, model: str, version: str) -> int | None:
        """When the version was created, in milliseconds, if the registry can say."""

    def announce(self, model: str, version: str) -> None:
        """Show that a verdict is on its way."""

    def contents(self, model: str, version: str, request: Mapping[str, Any]) -> Contents: ...

    def publish(self, job: Job) -> None:
        """Hand the verdict to the registry."""
