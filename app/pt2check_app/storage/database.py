"""Opening the database and bringing its schema up to date."""

import sqlite3
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, create_engine, event, make_url, text
from sqlalchemy.orm import sessionmaker

from pt2check.errors import UsageError
from pt2check_app.settings import Settings

MIGRATION_LOCK = int.from_bytes(b"pt2check")


def sqlite_file(settings: Settings) -> Path:
    return settings.data_dir.resolve() / "pt2check.sqlite"


class Database:
    """DBOS keeps its tables here too, so that a job and its place in the queue are stored in one transaction."""

    def __init__(self, settings: Settings) -> None:
        if settings.database_url:
            url = make_url(settings.database_url.get_secret_value()).set(drivername="postgresql+psycopg")
            self.engine = create_engine(
                url, pool_pre_ping=True, hide_parameters=True, connect_args={"connect_timeout": 5}
            )
        else:
            url = URL.create("sqlite", database=str(sqlite_file(settings)))
            self.engine = create_engine(url, hide_parameters=True, connect_args={"timeout": 30})
            event.listen(self.engine, "connect", _configure_sqlite)
        self.url = url.render_as_string(hide_password=False)
        self.transaction = sessionmaker(self.engine, expire_on_commit=False).begin

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "pt2check_app.storage:migrations")
        with self.engine.begin() as connection:
            # Either statement makes other processes wait, and makes a migration that is killed leave nothing.
            if self.engine.name == "postgresql":
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": MIGRATION_LOCK})
            else:
                connection.execute(text("BEGIN IMMEDIATE"))
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise UsageError(f"the database belongs to a newer release of pt2check: {error}") from None

    def ping(self) -> None:
        with self.engine.connect() as connection:
            connection.execute(text("SELECT version_num FROM alembic_version"))

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")
