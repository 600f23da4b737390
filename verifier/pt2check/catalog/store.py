"""Reads the generated data files."""

from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")

_FOLDER = Path(__file__).with_name("data")


def read(name: str, shape: type[T]) -> T:
    """Decode the data file called `name`."""
    return msgspec.json.decode((_FOLDER / name).read_bytes(), type=shape)
