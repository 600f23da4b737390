"""`verify --report attestation=PATH`: checks whose verdicts are signed, here or by a server."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from pt2check.face.signing import attest, signing_key
from pt2check_app.cli.batch import LocalCheck
from pt2check_schemas.labels import Labels
from pt2check_schemas.options import Options
from pt2check_schemas.report import Report

Run = Callable[[Sequence[LocalCheck]], list[Report]]


def attest_here(checks: Sequence[LocalCheck], labels: Labels, run: Run) -> tuple[list[Report], str]:
    """The reports, and an envelope on a line for each. A check that was cut off knows no bytes to speak of."""
    key = signing_key()
    reports = run([replace(check, digest=True) for check in checks])
    hashed = [report for report in reports if report.artifact.sha256]
    return reports, "".join(attest(report, key, labels.model, labels.version) for report in hashed)


def attest_on_server(
    server: str, files: Mapping[Path, Options], policy: str | None, baselines: Mapping[Path, Path], labels: Labels
) -> tuple[list[Report], str]:
    """The reports stay as the server signed them."""
    from pt2check_app.client import ServerError, attest_remote, no_answer

    reports, envelopes = [], []
    for file, options in files.items():
        try:
            report, envelope = attest_remote(
                server, file, options, policy=policy, baseline=baselines.get(file), labels=labels
            )
        except ServerError as error:
            report, envelope = no_answer(str(file), error), ""
        reports.append(report)
        envelopes.append(envelope)
    return reports, "".join(envelopes)
