"""One check of files on disk, and the terms that its verdict is bound to."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pt2check.face.bundles import Package, weightless_bundle
from pt2check.face.checks import Finding, Gap, Progress, ThinUpload, check, unfinished
from pt2check.face.formats import wording
from pt2check.face.policies import GivenFile, Plan, Policy, make_plan, static_only
from pt2check.limits import Limits
from pt2check_app.checking.files import StoredFile
from pt2check_schemas.options import Options
from pt2check_schemas.report import Artifact, Report, Verdict

log = logging.getLogger(__name__)

OptionFiles = Mapping[str, Sequence[StoredFile]]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=wording.WORST_FIRST.index)


class Terms:
    """What a file is held to. Raises `UsageError` if the policy does not admit the options."""

    def __init__(
        self, policy: Policy, options: Options | None = None, files: OptionFiles | None = None, *, static: bool = False
    ) -> None:
        """`files` were sent for the options that name files."""
        self.policy = policy
        self.files = files or {}
        names = {option: tuple(file.name for file in sent) for option, sent in self.files.items()}
        self.options = (options or Options()).model_copy(update=names)
        uploads = {
            option: tuple(GivenFile(file.path, file.name, file.sha256) for file in sent)
            for option, sent in self.files.items()
        }
        plan = make_plan(self.options, policy, uploads)
        self.plan = static_only(plan) if static else plan

    @property
    def given_options(self) -> dict[str, Any]:
        return self.options.given()

    def unfinished(self, name: str, code: str, why: str, size: int | None = None) -> Report:
        return unfinished(self.plan, name=name, size=size, code=code, why=why)


@dataclass(frozen=True)
class Check:
    terms: Terms
    file: StoredFile
    baseline: StoredFile | None = None
    thin: bool = False
    # Whether the thin file is a bundle that we stored, which has no extra files.
    stored: bool = False
    # Where to write the file's bundle, if it is to be stored.
    bundle: Path | None = None
    # What only the caller can tell of the file.
    known: tuple[Finding | Gap, ...] = ()

    @property
    def plan(self) -> Plan:
        return self.terms.plan

    @property
    def name(self) -> str:
        return self.file.name

    def run(self, limits: Limits, progress: Progress | None = None) -> Report:
        file, baseline = self.file, self.baseline
        return check(
            self._source(file),
            self.terms.plan,
            name=file.name,
            baseline=self._source(baseline) if baseline else None,
            baseline_name=baseline.name if baseline else None,
            limits=limits,
            progress=progress,
            known=self.known,
            sha256=self._sha256(file),
            baseline_sha256=self._sha256(baseline),
            keep=partial(self._write_bundle, self.bundle, limits) if self.bundle else None,
        )

    def _write_bundle(self, path: Path, limits: Limits, package: Package) -> None:
        try:
            if bundle := weightless_bundle(package, limits):
                path.write_bytes(bundle)
        except Exception:
            path.unlink(missing_ok=True)
            # The verdict is as true without it.
            log.exception("the bundle could not be made", extra={"sha256": self.file.sha256})

    def unfinished(self, code: str, why: str) -> Report:
        size = None if self.thin else self.file.size
        old = Artifact(name=self.baseline.name, sha256=self._sha256(self.baseline)) if self.baseline else None
        sha256 = self._sha256(self.file)
        return unfinished(self.plan, name=self.name, size=size, code=code, why=why, sha256=sha256, baseline=old)

    def _source(self, file: StoredFile) -> Path | ThinUpload:
        return ThinUpload(file.path, stored=self.stored) if self.thin else file.path

    def _sha256(self, file: StoredFile | None) -> str | None:
        """That of a thin upload is the bundle's, and says nothing of the file."""
        return file.sha256 if file and not self.thin else None
