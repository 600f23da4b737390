"""Opening the database and bringing its schema up to date."""

import sqlite3
from functools import partial
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, create_engine, event, make_url, text
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.orm import sessionmaker

from pt2check.errors import UsageError
from pt2check_app.settings import Settings

MIGRATION_LOCK = int.from_bytes(b"pt2check")


def sqlite_file(settings: Settings) -> Path:
    return settings.data_dir.resolve() / "pt2check.sqlite"


class DatabaseLostError(SQLAlchemyError):
    """SQLite's file is no longer the one that was opened."""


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
        self._file = None if settings.database_url else sqlite_file(settings)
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
        if self._file:
            event.listen(self.engine, "begin", partial(_require_same_file, self._file, self._file.stat().st_ino))

    def cannot_open(self, error: DBAPIError) -> str:
        """What to tell the operator of a fault at start."""
        if getattr(error.orig, "sqlite_errorname", None) in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            return f"{self._file} is damaged ({error.orig}): restore it from a backup, or move it away to start empty"
        return f"the database cannot be opened: {error.orig}"

    def ping(self) -> None:
        with self.engine.connect() as connection:
            connection.execute(text("SELECT version_num FROM alembic_version"))

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")


def _require_same_file(path: Path, inode: int, _: object) -> None:
    """An open connection goes on writing to a deleted file, and the next start would have none of it."""
    try:
        status = path.stat()
    except FileNotFoundError:
        raise DatabaseLostError(f"{path} was deleted: restore it, or start again with an empty one") from None
    if status.st_ino != inode or status.st_size == 0:
        raise DatabaseLostError(f"{path} was replaced or emptied while in use: start the service again")
