"""`pt2check backfill` and `pt2check mlflow setup`."""

import click

from pt2check.errors import UsageError
from pt2check_app.cli.output import show
from pt2check_app.cli.systems import require_unix


@click.command()
def backfill() -> None:
    """Queue a job for each MLflow version that has none.

    Run it with the service's PT2CHECK_* variables. The service or its workers then run the jobs.
    """
    require_unix()
    from pt2check_app.jobs.intake import catch_up
    from pt2check_app.registries.fetching import FetchError
    from pt2check_app.service import Service
    from pt2check_app.settings import Settings

    settings = Settings.from_environment()
    if not settings.mlflow_url:
        raise UsageError("set PT2CHECK_MLFLOW_URL to the address of the MLflow server")
    with Service(settings) as service:
        assert service.mlflow is not None
        try:
            seen, queued = catch_up(service, service.mlflow)
        except FetchError as error:
            raise click.ClickException(f"{error}\nRun the command again to go on.") from None
        click.echo(f"Queued {queued} of {seen} versions; the others have a job already.")
        if queued and not service.heartbeats.alive():
            click.echo("No worker is using this database now. The jobs wait for `pt2check serve` or `pt2check worker`.")


@click.group()
def mlflow() -> None:
    """Connect the service to MLflow."""


@mlflow.command()
@click.option("--workspace", multiple=True, metavar="NAME", help="Only this workspace, not all. Repeatable.")
def setup(workspace: tuple[str, ...]) -> None:
    """Create MLflow's webhook to the running service, send a test delivery, and check the service's permissions.

    It reads PT2CHECK_MLFLOW_URL, PT2CHECK_MLFLOW_WEBHOOK_SECRET, and PT2CHECK_PUBLIC_URL: the address at which MLflow
    reaches the service, by default http://127.0.0.1:8000. It is safe to run again.
    """
    from pt2check.limits import Limits
    from pt2check_app.registries.mlflow.api import MlflowApi
    from pt2check_app.registries.mlflow.setup import SetupError, set_up
    from pt2check_app.settings import Settings

    settings = Settings.from_environment()
    api = MlflowApi(settings, Limits())
    if not settings.mlflow_webhook_secret:
        raise UsageError("set PT2CHECK_MLFLOW_WEBHOOK_SECRET, here and for the service, to a long random string")
    url = f"{settings.base_url()}/v1/webhooks/mlflow"
    secret = settings.mlflow_webhook_secret.get_secret_value()
    try:
        for line in set_up(api, url, secret, settings.mlflow_passed_alias, workspace):
            show(f"{line}\n")
    except SetupError as error:
        raise click.ClickException(str(error)) from None
