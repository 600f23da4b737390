"""`pt2check verify` and `pt2check inspect`."""

from pathlib import Path

import click
from msgspec.structs import replace

from pt2check.errors import UsageError
from pt2check.face.formats import render_summary
from pt2check.face.policies import callers_accepted, default_policy, describing_backends, static_only, validate
from pt2check_app.cli.batch import check_on_server
from pt2check_app.cli.options import accepted_option, check_options
from pt2check_app.cli.output import ReportFiles, emit, output_options, show, wants_colour
from pt2check_app.cli.selection import (
    Selection,
    exclude_option,
    local_policy,
    paths_argument,
    policy_for_describing,
    selection_options,
)
from pt2check_schemas.labels import Labels
from pt2check_schemas.options import SIGNED_FORMATS, Format, Options
from pt2check_schemas.report import Report


@click.command()
@selection_options
@check_options
@accepted_option
@click.option("--server", metavar="URL", help="Let a server check, under its policy. The token is PT2CHECK_TOKEN.")
@click.option("--model", metavar="NAME", help="The model's name, for a server's list and for an attestation.")
@click.option("--version", metavar="VERSION", help="The model's version, likewise.")
@output_options
@click.option("-v", "--verbose", is_flag=True, help="In text, show what was checked and each note.")
def verify(
    paths: tuple[Path, ...],
    exclude: tuple[str, ...],
    baseline: Path | None,
    policy: str | None,
    accepted: Path | None,
    server: str | None,
    model: str | None,
    version: str | None,
    output_format: Format,
    report_files: ReportFiles,
    verbose: bool,
    **given: object,
) -> None:
    """Report everything that is wrong with .pt2 files, or with those in folders.

    Exits with 0 if all passed, 1 if one failed, 2 for wrong usage or a wrong policy, and 3 if a check was incomplete.
    """
    options = Options.model_validate(given)
    labels = validate(Labels, {"model": model, "version": version}, "pt2check verify") if model or version else None
    attest = any(format in SIGNED_FORMATS for format, _ in report_files)
    if labels and not (server or attest):
        raise UsageError("--model and --version are labels for --server or for --report attestation=PATH")
    if server:
        if accepted:
            raise UsageError("a server takes no accepted findings: check without `--server`, or suppress them there")
        selection = Selection(paths, default_policy(), exclude, baseline)
        _require_room_in(report_files, selection)
        reports, envelopes = _on_server(server, selection, options, policy, labels, attest=attest)
        missing = selection.missing(Options())
    else:
        local = local_policy(policy)
        known = callers_accepted(accepted, local)
        selection = Selection(paths, local, exclude, baseline)
        _require_room_in(report_files, selection)
        checks, missing = selection.checks(options, known), selection.missing(options, known)
        if attest:
            from pt2check_app.cli.attesting import attest_here

            reports, envelopes = attest_here(checks, labels or Labels(), selection.run)
        else:
            reports, envelopes = selection.run(checks), ""
    emit([*reports, *(report for _, report in missing)], output_format, report_files, envelopes, verbose=verbose)


def _require_room_in(report_files: ReportFiles, selection: Selection) -> None:
    if len(selection.files) > 1 and any(format == "sigstore" for format, _ in report_files):
        raise UsageError("a Sigstore bundle holds the attestation of one file: verify each by itself")


def _on_server(
    server: str, selection: Selection, options: Options, policy: str | None, labels: Labels | None, *, attest: bool
) -> tuple[list[Report], str]:
    """The reports, and their attestations if those are asked for."""
    baselines = selection.pairing.baselines
    files = {file: selection.options_for(file, options) for file in selection.files}
    if not attest:
        return selection.of_server(check_on_server(server, files, policy, baselines, labels)), ""
    from pt2check_app.cli.attesting import attest_on_server

    return attest_on_server(server, files, policy, baselines, labels or Labels())


@click.command()
@paths_argument
@exclude_option
@click.option("--policy", metavar="FILE", help="A policy file, rather than the nearest one.")
@click.option("-v", "--verbose", is_flag=True, help="List every weight and operator.")
def inspect(paths: tuple[Path, ...], exclude: tuple[str, ...], policy: str | None, verbose: bool) -> None:
    """Show what each program takes, returns, changes and needs. Exits with 1 if a file holds no program."""
    selection = Selection(paths, policy_for_describing(policy), exclude)
    checks = [replace(one, plan=describing_backends(static_only(one.plan))) for one in selection.checks(Options())]
    reports = selection.run(checks)
    show("\n".join(render_summary(report, colour=wants_colour(), verbose=verbose) for report in reports))
    if not all(report.programs or report.compiled for report in reports):
        raise SystemExit(1)
