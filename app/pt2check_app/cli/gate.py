"""`pt2check gate`."""

import click

from pt2check_app.cli.output import ReportFiles, emit, output_options
from pt2check_schemas.options import Format


@click.command()
@click.argument("model_uri")
@click.option("--server", metavar="URL", help="Use this server's policy and records, not those of the data folder.")
@output_options
def gate(model_uri: str, server: str | None, output_format: Format, report_files: ReportFiles) -> None:
    """Decide whether an MLflow model version may be deployed.

    MODEL_URI is models:/NAME/VERSION or models:/NAME@ALIAS. Tags are ignored: the bytes that are there now are hashed,
    and verified unless a record matches. The exit status is that of `verify`.
    """
    from pt2check_app.gate.mlflow import gate_reports
    from pt2check_app.settings import Settings

    emit(gate_reports(model_uri, Settings.from_environment(), server), output_format, report_files)
