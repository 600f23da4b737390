"""The parts that the server, a worker and a backfill share, built from the settings."""

import sqlite3
from functools import partial
from typing import Self

from sqlalchemy.exc import DBAPIError

from pt2check.errors import UsageError
from pt2check.face.signing import read_private_key
from pt2check.limits import Limits
from pt2check_app.checking.foreground import Foreground
from pt2check_app.checking.policies import Policies
from pt2check_app.registries import adapters
from pt2check_app.settings import Settings
from pt2check_app.storage.database import Database
from pt2check_app.storage.folders import DataFolder
from pt2check_app.storage.heartbeats import Heartbeats
from pt2check_app.storage.jobs import Jobs
from pt2check_app.storage.overview import Overview
from pt2check_app.storage.queue import JobQueue
from pt2check_app.storage.rechecks import Rechecks
from pt2check_app.storage.reports import Reports
from pt2check_app.storage.sessions import Sessions
from pt2check_app.storage.upgrading import index_old_reports

# A transaction costs as much as three small reports, so one waits for those of the checks in flight. If it waited for
# all, the callers would get their answers together, and the workers would be idle until they send again.
GATHER_SECONDS = 0.01


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = Limits.from_environment()
        self.policies = Policies(settings)
        self.foreground = Foreground()
        self.signing_key = read_private_key(settings.signing_key) if settings.signing_key else None
        try:
            self.folder = DataFolder(settings.data_dir)
            self.database = Database(settings)
            self.database.require_sound()
            with self.folder.exclusive():
                self.database.migrate()
                self.queue = JobQueue(self.database)
            self.jobs = Jobs(self.database)
            self.reports = Reports(self.database, gather=partial(self.foreground.wait_until_idle, GATHER_SECONDS))
            self.overview = Overview(self.database)
            self.rechecks = Rechecks(self.database)
            self.sessions = Sessions(self.database)
            self.heartbeats = Heartbeats(self.database)
            index_old_reports(self.database)
            self.sweep()
        except OSError as error:
            raise UsageError(f"the data folder cannot be used; set PT2CHECK_DATA_DIR to another: {error}") from None
        except (DBAPIError, sqlite3.Error) as error:
            raise UsageError(f"the database cannot be opened: {getattr(error, 'orig', error)}") from None

        self.registries = adapters.configured(settings, self.limits, self.jobs.passed_versions)

    def sweep(self) -> None:
        """Remove leftovers. A process that no longer locks its folder is dead, with no need to wait for its beat."""
        self.heartbeats.forget(self.folder.sweep(self.jobs.unfinished_uploads))
        self.reports.store_spooled()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.reports.close()
        self.database.close()
        self.folder.close()
