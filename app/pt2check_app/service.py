"""The parts that the server, a worker and a backfill share, built from the settings."""

from typing import Self

from sqlalchemy.exc import OperationalError

from pt2check.errors import UsageError
from pt2check.limits import Limits
from pt2check_app.checking.policies import Policies
from pt2check_app.jobs.queue import JobQueue
from pt2check_app.registries.base import ModelRegistry
from pt2check_app.registries.generic import GenericRegistry
from pt2check_app.registries.mlflow.adapter import MlflowRegistry
from pt2check_app.settings import Settings
from pt2check_app.storage.database import Database
from pt2check_app.storage.folders import DataFolder
from pt2check_app.storage.heartbeats import Heartbeats
from pt2check_app.storage.jobs import Jobs
from pt2check_app.storage.reports import Reports


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = Limits.from_environment()
        self.policies = Policies(settings)
        try:
            self.folder = DataFolder(settings.data_dir)
            self.database = Database(settings)
            with self.folder.exclusive():
                self.database.migrate()
                self.queue = JobQueue(self.database)
        except OSError as error:
            raise UsageError(f"the data folder cannot be used; set PT2CHECK_DATA_DIR to another: {error}") from None
        except OperationalError as error:
            raise UsageError(f"the database cannot be opened: {error.orig}") from None
        self.jobs = Jobs(self.database)
        self.reports = Reports(self.database)
        self.heartbeats = Heartbeats(self.database)

        self.mlflow = MlflowRegistry(settings, self.limits, self.jobs.passed_versions) if settings.mlflow_url else None
        secret = settings.webhook_secret
        generic = GenericRegistry(secret.get_secret_value(), settings, self.limits) if secret else None
        self.registries: dict[str, ModelRegistry] = {each.name: each for each in (self.mlflow, generic) if each}
        self.sweep()

    def sweep(self) -> None:
        """Remove leftovers. A process that no longer locks its folder is dead, with no need to wait for its beat."""
        self.heartbeats.forget(self.folder.sweep(self.jobs.unfinished_uploads))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()
        self.folder.close()
