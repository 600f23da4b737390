"""DSSE envelopes with Ed25519 keys in PEM. securesystemslib does the encoding, the signing and the verifying."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import FormatError, VerificationError
from securesystemslib.signer import CryptoSigner, Key, SSlibKey

from pt2check.errors import UsageError
from pt2check_schemas.attestation import PAYLOAD_TYPE, Statement

MAKE_KEY = "make one with `openssl genpkey -algorithm ed25519 -out signing.pem`"
_PUBLIC_KEY = re.compile(rb"-----BEGIN PUBLIC KEY-----.*?-----END PUBLIC KEY-----", re.DOTALL)


class Signer:
    def __init__(self, path: Path) -> None:
        # No message repeats the path: it may be the key itself, put into the variable by mistake.
        try:
            key = load_pem_private_key(path.expanduser().read_bytes(), password=None)
        except OSError as error:
            raise UsageError(f"PT2CHECK_SIGNING_KEY must be the path of a file: {error.strerror}") from None
        except TypeError:
            raise UsageError("PT2CHECK_SIGNING_KEY has a password: remove it with `openssl pkey`") from None
        except (ValueError, UnsupportedAlgorithm):
            raise UsageError(f"PT2CHECK_SIGNING_KEY holds no private key in PEM: {MAKE_KEY}") from None
        if not isinstance(key, Ed25519PrivateKey):
            raise UsageError(f"PT2CHECK_SIGNING_KEY is no Ed25519 key: {MAKE_KEY}")
        self._signer = CryptoSigner(key)

    def sign(self, statement: Statement) -> str:
        """The envelope, as one line of JSON."""
        envelope = Envelope(statement.model_dump_json(by_alias=True).encode(), PAYLOAD_TYPE, {})
        envelope.sign(self._signer)
        return json.dumps(envelope.to_dict()) + "\n"


def read_public_keys(path: Path) -> list[Key]:
    """A file may hold several, one after another."""
    try:
        keys = [load_pem_public_key(block) for block in _PUBLIC_KEY.findall(path.read_bytes())]
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    except (ValueError, UnsupportedAlgorithm):
        keys = []
    if not keys or not all(isinstance(key, Ed25519PublicKey) for key in keys):
        raise UsageError(
            f"{path}: it must hold Ed25519 public keys in PEM, as `openssl pkey -in signing.pem -pubout` writes"
        )
    return [SSlibKey.from_crypto(key) for key in keys]


def read_envelopes(path: Path) -> list[Envelope]:
    """One envelope, or one on each line."""
    try:
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
        envelopes = [Envelope.from_dict(document) for document in _documents(text)]
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, FormatError):
        envelopes = []
    if not envelopes:
        raise UsageError(
            f"{path}: it holds no DSSE envelope; get one with `--report attestation=PATH` or `format=attestation`"
        )
    return envelopes


def _documents(text: str) -> list[Any]:
    try:
        return [json.loads(text)]
    except ValueError:
        return [json.loads(line) for line in text.splitlines() if line.strip()]


def is_signed_by(envelope: Envelope, keys: Sequence[Key]) -> bool:
    if envelope.payload_type != PAYLOAD_TYPE:
        return False
    try:
        envelope.verify(list(keys), threshold=1)
    except VerificationError:
        return False
    return True
