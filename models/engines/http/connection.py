"""A connection to one server, which classifies each failure as an outage, a rejection or a configuration error."""

import json
import os
from contextlib import suppress
from typing import Any

import httpx

from models.audio_formats import MAX_BYTES
from models.errors import (
    EngineFailedError,
    EngineUnavailableError,
    ModelError,
    ModelUnavailableError,
    RequestRejectedError,
)
from models.messages import ModelMessage

_CONNECT_TIMEOUT_SECONDS = 10
_BUSY_STATUSES = (408, 429, 502, 503, 504)
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_ERROR_TEXT_KEYS = ("errors", "error", "detail", "loc", "msg", "message", "Exception")
_MAX_ERROR_TEXT_LENGTH = 300


class ServerConnection:
    def __init__(self, url: str, key_env: str = "", timeout_seconds: float = 330) -> None:
        self.url = url
        self.has_responded = False
        self._key_env = key_env
        self._key = os.environ.get(key_env, "").strip()
        if key_env and not (self._key and self._key.isascii() and self._key.isprintable()):
            raise ModelUnavailableError(
                "engine.key_missing",
                "Put the key for {url} in the environment variable {variable}.",
                url=url,
                variable=key_env,
            )
        self._needs_health_check = False
        self._client = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(timeout_seconds, connect=_CONNECT_TIMEOUT_SECONDS),
            trust_env=httpx.URL(url).host not in _LOOPBACK_HOSTS,  # A proxy cannot reach this machine's loopback.
        )

    def send_request(
        self, method: str, route: str, accepted_status: int = 200, **request_options: Any
    ) -> tuple[bytes, httpx.Headers]:
        """Return the response's body and headers. `accepted_status` counts as success, in addition to 2xx."""
        if self._needs_health_check:
            self._check_health()
        try:
            with self._client.stream(method, route, **request_options) as response:
                self.has_responded = True
                body = self._read_body(response)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise EngineUnavailableError(
                "engine.unreachable",
                "{url} cannot be reached ({reason}).",
                has_responded=self.has_responded,
                url=self.url,
                reason=self.redact_key(str(error)),
            ) from None
        except httpx.RequestError as error:  # Not classified as an outage: this request may have crashed the server.
            self._needs_health_check = True
            if isinstance(error, httpx.TimeoutException):
                raise EngineFailedError("engine.timeout", "{url} did not answer in time.", url=self.url) from None
            raise EngineFailedError("engine.disconnected", "{url} dropped the connection.", url=self.url) from None
        if not response.is_success and response.status_code != accepted_status:
            raise self._classify_status(response.status_code, route, body)
        return body, response.headers

    def redact_key(self, text: str) -> str:
        """Servers may echo the key that they reject."""
        return text.replace(self._key, "***") if self._key else text

    def close(self) -> None:
        self._client.close()

    def _read_body(self, response: httpx.Response) -> bytes:
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_BYTES:
                raise EngineFailedError(
                    "engine.response_too_large",
                    "{url} sent more than {megabytes} MB.",
                    url=self.url,
                    megabytes=MAX_BYTES // 10**6,
                )
        return bytes(body)

    def _check_health(self) -> None:
        """A tunnel to a stopped server accepts each connection and then drops it. Any HTTP response passes."""
        try:
            self._client.get("/health", timeout=_CONNECT_TIMEOUT_SECONDS)
        except httpx.RequestError:
            raise EngineUnavailableError(
                "engine.no_response", "{url} does not answer.", has_responded=self.has_responded, url=self.url
            ) from None
        self._needs_health_check = False

    def _classify_status(self, status: int, route: str, body: bytes) -> ModelError:
        if status in (401, 403):  # `body` is not shown, since it may contain a part of the key.
            return self._create_authentication_error(status)
        reason = " ".join(self.redact_key(_extract_error_text(body)).split())[:_MAX_ERROR_TEXT_LENGTH].rstrip(".")
        if status < 400 or status == 405 or (status == 404 and reason.lower() in ("", "not found")):
            return ModelUnavailableError(
                "engine.route_missing",
                "{url} has no {route} (HTTP {status}). Check its address and kind.",
                url=self.url,
                route=route,
                status=status,
            )
        if reason:
            message = ModelMessage(
                "engine.http_error",
                "{url} answered HTTP {status}: {reason}.",
                url=self.url,
                status=status,
                reason=reason,
            )
        else:
            message = ModelMessage("engine.http_status", "{url} answered HTTP {status}.", url=self.url, status=status)
        if status in _BUSY_STATUSES:
            return EngineUnavailableError(message.code, message.template, has_responded=True, **message.parameters)
        return (RequestRejectedError if status < 500 else EngineFailedError).from_message(message)

    def _create_authentication_error(self, status: int) -> ModelUnavailableError:
        if self._key_env:
            return ModelUnavailableError(
                "engine.key_rejected",
                "{url} rejected the key (HTTP {status}). Check {variable}.",
                url=self.url,
                status=status,
                variable=self._key_env,
            )
        return ModelUnavailableError(
            "engine.key_required",
            "{url} denied access (HTTP {status}). Set key_env to the environment variable that holds its key.",
            url=self.url,
            status=status,
        )


def _extract_error_text(body: bytes) -> str:
    """Return the error in a JSON or plain-text `body`, and "" for an HTML page."""
    text = body.decode(errors="replace")
    with suppress(ValueError):
        return ": ".join(_list_error_strings(json.loads(text))) or text
    return "" if text.lstrip().startswith("<") else text


def _list_error_strings(value: object) -> list[str]:
    if isinstance(value, dict):
        return [text for key in _ERROR_TEXT_KEYS for text in _list_error_strings(value.get(key))]
    if isinstance(value, list):
        return [text for item in value for text in _list_error_strings(item)]
    return [] if value is None else [str(value)]
