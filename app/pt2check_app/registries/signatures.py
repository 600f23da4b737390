"""The signature scheme of Standard Webhooks, which MLflow uses under other header names."""

from collections.abc import Mapping, Sequence

from standardwebhooks import Webhook, WebhookVerificationError

from pt2check_app.checking.files import printable
from pt2check_app.registries.base import SignatureError

STANDARD_HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")


def authenticate(
    keys: Sequence[Webhook], body: bytes, headers: Mapping[str, str], names: tuple[str, str, str] = STANDARD_HEADERS
) -> str:
    """Check the signature, by any of the keys and in constant time, and its age. Returns the delivery's id."""
    values = [headers.get(name, "") for name in names]
    why = ""
    for key in keys:
        try:
            key.verify(body, dict(zip(STANDARD_HEADERS, values, strict=True)), json_parse=False)
        except WebhookVerificationError as error:
            why = str(error).lower()
        else:
            return printable(values[0])
    raise SignatureError(f"the delivery is not authentic: {why}")
