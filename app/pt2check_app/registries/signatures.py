"""The signature scheme of Standard Webhooks, which MLflow uses under other header names."""

from collections.abc import Mapping

from standardwebhooks import Webhook, WebhookVerificationError

from pt2check_app.checking.files import printable
from pt2check_app.registries.base import SignatureError

STANDARD_HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")


def authenticate(
    webhook: Webhook, body: bytes, headers: Mapping[str, str], names: tuple[str, str, str] = STANDARD_HEADERS
) -> str:
    """Check the signature in constant time and its age, and return the delivery's id."""
    values = [headers.get(name, "") for name in names]
    try:
        webhook.verify(body, dict(zip(STANDARD_HEADERS, values, strict=True)), json_parse=False)
    except WebhookVerificationError as error:
        raise SignatureError(f"the delivery is not authentic: {str(error).lower()}") from None
    return printable(values[0])
