"""The variables that MLflow's own client reads, with the meaning that it gives them."""

import os
import ssl
from pathlib import Path

import httpx

from pt2check.errors import UsageError
from pt2check_app.registries.fetching import basic

INSECURE = "MLFLOW_TRACKING_INSECURE_TLS"
SERVER_CERTIFICATE = "MLFLOW_TRACKING_SERVER_CERT_PATH"
CLIENT_CERTIFICATE = "MLFLOW_TRACKING_CLIENT_CERT_PATH"


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def workspace() -> str | None:
    return _variable("MLFLOW_WORKSPACE")


def uses_unity_catalog() -> bool:
    return (_variable("MLFLOW_REGISTRY_URI") or "").startswith(("databricks-uc", "uc:"))


def account() -> tuple[str, str] | None:
    username, password = os.environ.get("MLFLOW_TRACKING_USERNAME"), os.environ.get("MLFLOW_TRACKING_PASSWORD")
    return (username, password) if username and password else None


def authorization() -> str | None:
    if credentials := account():
        return basic(*credentials)
    token = _variable("MLFLOW_TRACKING_TOKEN")
    return f"Bearer {token}" if token else None


def tls() -> ssl.SSLContext:
    insecure = (_variable(INSECURE) or "false").lower()
    if insecure not in ("true", "1", "false", "0"):
        raise UsageError(f"{INSECURE} must be true or false")
    if insecure in ("true", "1"):
        if _variable(SERVER_CERTIFICATE):
            raise UsageError(f"set {INSECURE} or {SERVER_CERTIFICATE}, not both")
        context = httpx.create_ssl_context(verify=False)
    else:
        context = _trusting()
    if path := _variable(CLIENT_CERTIFICATE):
        try:
            context.load_cert_chain(path, password="")
        except OSError as error:
            raise UsageError(f"{CLIENT_CERTIFICATE} is no PEM file with a certificate and its key: {error}") from None
    return context


def _trusting() -> ssl.SSLContext:
    # MLflow's client is built on `requests`, which reads the last two.
    for name in (SERVER_CERTIFICATE, "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        if path := _variable(name):
            try:
                if Path(path).is_dir():
                    return ssl.create_default_context(capath=path)
                return ssl.create_default_context(cafile=path)
            except OSError as error:
                raise UsageError(f"{name} is no PEM file with certificates: {error}") from None
    return httpx.create_ssl_context()
