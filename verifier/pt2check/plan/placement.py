"""What a file is held to because of its path. Bytes, an upload and a program in memory have none."""

from msgspec import Struct

from pt2check_schemas.accepted import AcceptedFinding


class Accepted(Struct, frozen=True):
    """One file's part of a file of accepted findings."""

    # The name and the digest of that file.
    name: str
    sha256: str
    # Whether the policy names it, rather than only the caller.
    by_policy: bool
    by_fingerprint: dict[str, AcceptedFinding]


class Placement(Struct, frozen=True):
    # The globs of each override that applies.
    overrides: tuple[str, ...]
    accepted: Accepted | None
