"""What the job engine needs of a registry."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from pt2check_app.checking.files import StoredFile
from pt2check_app.registries.fetching import Fetcher, RemoteFile
from pt2check_schemas.jobs import Job, Trigger
from pt2check_schemas.report import Report, Skipped

# The codes of what a report skips because of the version that its file is part of.
CAVEAT = "registry-caveat"
UNCHECKED_CODE = "registry-code"
OBSTACLE = "registry-loads-other"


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
    # What the registry's loader would run beside the programs.
    unchecked_code: list[Skipped] = field(default_factory=list)
    # By path, what it would load in place of a program, and why that keeps the version from passing.
    obstacles: dict[str, str] = field(default_factory=dict)

    def qualify(self, report: Report) -> None:
        """Add what holds for this version. The report may be a record, made for another with the same bytes."""
        report.skipped = [skipped for skipped in report.skipped if skipped.code not in (CAVEAT, UNCHECKED_CODE)]
        report.skipped += self.unchecked_code
        if self.caveat:
            report.skipped.append(Skipped(code=CAVEAT, what="part of the version", why=self.caveat))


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
