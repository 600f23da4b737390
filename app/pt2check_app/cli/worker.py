"""`pt2check worker`."""

import click

from pt2check_app.cli.systems import require_unix


@click.command()
def worker() -> None:
    """Run the service's jobs, with the same PT2CHECK_* variables as the server."""
    require_unix()
    from pt2check_app.jobs.worker import run_worker
    from pt2check_app.monitoring.logs import configure_logging
    from pt2check_app.settings import Settings

    settings = Settings.from_environment()
    configure_logging()
    run_worker(settings)
