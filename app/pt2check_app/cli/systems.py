"""What a command needs of the operating system."""

import sys

from pt2check.errors import UsageError


def require_unix() -> None:
    """The service locks its data folder, and limits its workers, with calls that Windows lacks."""
    if sys.platform == "win32":
        raise UsageError("the service runs on Linux and macOS; on Windows, start it in WSL or in a container")
