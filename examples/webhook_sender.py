"""An in-house registry's side of the generic webhook: announce a version, then wait for its signed verdict.

PT2CHECK_WEBHOOK_SECRET=whsec_... python webhook_sender.py SERVER MODEL VERSION ARTIFACT_URL

The service must have the same secret, and PT2CHECK_WEBHOOK_CALLBACK_URL=http://127.0.0.1:9000/.
"""

import argparse
import json
import os
import sys
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import httpx
from standardwebhooks import Webhook, WebhookVerificationError

webhook = Webhook(os.environ["PT2CHECK_WEBHOOK_SECRET"])
finished: dict[str, Any] = {}


def announce(server: str, event: dict[str, str | None]) -> str:
    """Returns the job's id. A registry should repeat this, with the same delivery id, until the answer is 202."""
    body, delivery, now = json.dumps(event), str(uuid.uuid4()), datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": delivery,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": webhook.sign(delivery, now, body),
    }
    response = httpx.post(f"{server}/v1/webhooks/generic", content=body, headers=headers)
    if response.status_code != 202:
        sys.exit(response.text)
    return str(response.json()["job"])


class Callback(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        try:
            job = webhook.verify(body, dict(self.headers))["data"]
        except WebhookVerificationError:
            self.send_error(401)
            return
        finished[job["id"]] = job
        self.send_response(204)
        self.end_headers()


def main() -> None:
    parser = argparse.ArgumentParser(description="Have pt2check verify a version, and print the verdict.")
    for name in ("server", "model", "version", "artifact_url"):
        parser.add_argument(name)
    parser.add_argument("--sha256")
    parser.add_argument("--callback-port", type=int, default=9000)
    given = parser.parse_args()

    with HTTPServer(("127.0.0.1", given.callback_port), Callback) as listener:
        event = {field: getattr(given, field) for field in ("model", "version", "artifact_url", "sha256")}
        job_id = announce(given.server, event)
        while job_id not in finished:
            listener.handle_request()
    job = finished[job_id]
    print(job["verdict"], *(f"{report['url']}?format=html" for report in job["reports"]))
    sys.exit(job["verdict"] != "passed")


if __name__ == "__main__":
    main()
