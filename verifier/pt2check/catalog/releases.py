"""The torch releases that were measured, and the notation for sets of them."""

import re
from functools import cache

from . import store

Release = tuple[int, int]

_VERSION = re.compile(r"([0-9]{1,4})\.([0-9]{1,4})(?![0-9])(?:[.+a-z][0-9A-Za-z.+_-]*)?")


def parse_release(text: str) -> Release | None:
    """The major and minor number of a version such as `2.13.0+cpu`, or None if it is no version."""
    match = _VERSION.fullmatch(text.strip())
    return (int(match[1]), int(match[2])) if match else None


def format_release(release: Release) -> str:
    """A release as people write it: `2.13`."""
    return f"{release[0]}.{release[1]}"


@cache
def releases() -> tuple[Release, ...]:
    """The releases that were installed and measured, oldest first."""
    return tuple(sorted(map(_release, store.read("releases.json", dict[str, str]))))


@cache
def expand(spans: str) -> frozenset[Release]:
    """The measured releases in text such as `2.5-2.7 2.9 2.12-`.

    An open end reaches the newest release, so that measuring another one changes only the entries that differ in it.
    """
    found: set[Release] = set()
    for span in spans.split():
        first, dash, last = span.partition("-")
        low = _release(first)
        high = low if not dash else _release(last) if last else releases()[-1]
        found.update(release for release in releases() if low <= release <= high)
    return frozenset(found)


def _release(text: str) -> Release:
    major, minor = text.split(".")
    return int(major), int(minor)


RELEASES = releases()
