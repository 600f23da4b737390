"""`pt2check verify` and `pt2check inspect`."""

from pathlib import Path

import click

from pt2check.errors import UsageError
from pt2check.plan.plan import describing_backends
from pt2check.policy import Policy, discover_policy, load_policy, make_plan
from pt2check.policy.documents import validate
from pt2check.report.render.summary import render_summary
from pt2check_app.cli.batch import LocalCheck, check_here, check_on_server
from pt2check_app.cli.folders import files_in
from pt2check_app.cli.options import check_options
from pt2check_app.cli.output import ReportFiles, emit, output_options, show, wants_colour
from pt2check_schemas.labels import Labels
from pt2check_schemas.options import Format, Options

_paths = click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))


def local_policy(path: str | None) -> Policy:
    return load_policy(Path(path)) if path else discover_policy(Path.cwd())


@click.command()
@_paths
@check_options
@click.option(
    "--baseline",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="OLD.pt2",
    help="Report what would break a caller of this earlier version.",
)
@click.option("--server", metavar="URL", help="Let a server check, under its policy. The token is PT2CHECK_TOKEN.")
@click.option("--model", metavar="NAME", help="The model's name, for a server's list and for an attestation.")
@click.option("--version", metavar="VERSION", help="The model's version, likewise.")
@output_options
def verify(
    paths: tuple[Path, ...],
    policy: str | None,
    baseline: Path | None,
    server: str | None,
    model: str | None,
    version: str | None,
    output_format: Format,
    report_files: ReportFiles,
    **given: object,
) -> None:
    """Report everything that is wrong with .pt2 files, or with those in folders.

    Exits with 0 if all passed, 1 if one failed, 2 for wrong usage or a wrong policy, and 3 if a check was incomplete.
    """
    options, files = Options.model_validate(given), files_in(paths)
    labels = validate(Labels, {"model": model, "version": version}, "pt2check verify") if model or version else None
    attest = any(format == "attestation" for format, _ in report_files)
    if labels and not (server or attest):
        raise UsageError("--model and --version are labels for --server or for --report attestation=PATH")
    envelopes = ""
    if server and attest:
        from pt2check_app.cli.attesting import attest_on_server

        reports, envelopes = attest_on_server(server, files, options, policy, baseline, labels or Labels())
    elif server:
        reports = check_on_server(server, files, options, policy, baseline, labels)
    else:
        chosen = local_policy(policy)
        plan = make_plan(options, chosen)
        checks = [LocalCheck(file, plan, baseline) for file in files]
        if attest:
            from pt2check_app.cli.attesting import attest_here

            reports, envelopes = attest_here(checks, options, chosen, labels or Labels())
        else:
            reports = check_here(checks)
    emit(reports, output_format, report_files, envelopes)


@click.command()
@_paths
def inspect(paths: tuple[Path, ...]) -> None:
    """Show what each program takes, returns and needs. Exits with 1 if a file holds no program."""
    plan = describing_backends(make_plan(Options(), local_policy(None)))
    reports = check_here([LocalCheck(file, plan) for file in files_in(paths)])
    show("\n".join(render_summary(report, colour=wants_colour()) for report in reports))
    if not all(report.programs for report in reports):
        raise SystemExit(1)
