"""Who a token belongs to."""

import hashlib
import hmac
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pt2check.errors import UsageError
from pt2check_app.settings import Settings


@dataclass(frozen=True)
class Caller:
    name: str
    admin: bool = False


ANONYMOUS = Caller("anonymous", admin=True)


class Tokens:
    def __init__(self, settings: Settings) -> None:
        entries = [_unnamed(token.get_secret_value(), admin=False) for token in settings.tokens]
        entries += [_unnamed(token.get_secret_value(), admin=True) for token in settings.admin_tokens]
        if settings.tokens_file:
            entries += _read(settings.tokens_file)
        self._callers = {_digest(token): caller for token, caller in entries}

    @property
    def required(self) -> bool:
        return bool(self._callers)

    @property
    def callers(self) -> Mapping[bytes, Caller]:
        """By the SHA-256 of their tokens."""
        return self._callers

    def identify(self, token: str | None) -> Caller | None:
        if not self.required:
            return ANONYMOUS
        # Digests have one length, and every one is compared, so that the time says nothing about any token.
        given = _digest(token or "")
        matches = [caller for digest, caller in self._callers.items() if hmac.compare_digest(digest, given)]
        return matches[0] if matches else None


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _unnamed(token: str, *, admin: bool) -> tuple[str, Caller]:
    return token, Caller(f"token-{_digest(token).hex()[:12]}", admin)


def _read(path: Path) -> Iterator[tuple[str, Caller]]:
    try:
        lines = [line.split() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except (OSError, UnicodeError) as error:
        raise UsageError(f"PT2CHECK_TOKENS_FILE cannot be read: {error}") from None
    entries = [(number, words) for number, words in enumerate(lines, 1) if words and not words[0].startswith("#")]
    if not entries:
        raise UsageError(f"{path} holds no token")
    for number, words in entries:
        match words:
            case [token]:
                yield _unnamed(token, admin=False)
            case [name, token] if token != "admin":
                yield token, Caller(name)
            case [name, token, "admin"]:
                yield token, Caller(name, admin=True)
            case _:
                raise UsageError(f"{path}:{number}: a line is `TOKEN`, `NAME TOKEN` or `NAME TOKEN admin`")
