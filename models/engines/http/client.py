"""The client for all HTTP engines. It balances requests over the endpoints, and skips unavailable ones."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path

from models.engines import Request, Speech
from models.engines.audio_validation import decode_engine_audio
from models.engines.http.adapters import OpenAiAdapter, omit_none_values
from models.engines.http.connection import ServerConnection
from models.errors import EngineFailedError, EngineUnavailableError, RequestRejectedError

_COOLDOWN_SECONDS = 15


@dataclass(eq=False)
class _Endpoint:
    connection: ServerConnection
    active_request_count: int = 0
    last_request_time: float = 0.0
    cooldown_until: float = 0.0
    uploaded_paths: set[Path] = field(default_factory=set)


class HttpEngine:
    def __init__(self, name: str, adapter: OpenAiAdapter, connections: Sequence[ServerConnection]) -> None:
        self.max_concurrency = len(connections)
        self._name, self._adapter = name, adapter
        self._endpoints = [_Endpoint(connection) for connection in connections]
        self._endpoint_lock = threading.Lock()

    def synthesise_speech(self, request: Request) -> Speech:
        candidates, errors = list(self._endpoints), []
        while candidates:
            endpoint = self._acquire_endpoint(candidates)
            try:
                return self._send_request(endpoint, request)
            except (EngineUnavailableError, EngineFailedError) as error:
                endpoint.cooldown_until = time.monotonic() + _COOLDOWN_SECONDS  # A retry prefers another endpoint.
                if isinstance(error, EngineFailedError):
                    raise
                candidates.remove(endpoint)
                errors.append(error)
            finally:
                with self._endpoint_lock:
                    endpoint.active_request_count -= 1
        raise EngineUnavailableError(
            "engine.unavailable",
            'The engine "{name}" is unavailable: {causes:sentences}',
            has_responded=any(endpoint.connection.has_responded for endpoint in self._endpoints),
            name=self._name,
            causes=sorted(errors, key=str),  # A stable order, so that a repeated outage gives an equal message.
        )

    def close(self) -> None:
        for endpoint in self._endpoints:
            endpoint.connection.close()

    def _acquire_endpoint(self, candidates: Sequence[_Endpoint]) -> _Endpoint:
        with self._endpoint_lock:
            now = time.monotonic()
            endpoint = min(
                candidates,
                key=lambda candidate: (
                    candidate.cooldown_until > now,
                    candidate.active_request_count,
                    candidate.last_request_time,
                ),
            )
            endpoint.active_request_count += 1
            endpoint.last_request_time = now
        return endpoint

    def _send_request(self, endpoint: _Endpoint, request: Request) -> Speech:
        reference, connection = request.reference, endpoint.connection
        was_uploaded = reference is not None and reference.path in endpoint.uploaded_paths
        if reference and not was_uploaded and (upload := self._adapter.build_upload(reference)):
            connection.send_request(
                "POST", upload.route, accepted_status=HTTPStatus.CONFLICT, files=upload.files, data=upload.fields
            )
            endpoint.uploaded_paths.add(reference.path)
        try:
            body = omit_none_values(self._adapter.build_body(request))
            data, headers = connection.send_request("POST", self._adapter.route, json=body)
        except RequestRejectedError:
            if not (reference and was_uploaded):
                raise
            endpoint.uploaded_paths.discard(reference.path)  # A server in a container loses its uploads on restart.
            return self._send_request(endpoint, request)
        redacted_headers = {name: connection.redact_key(value) for name, value in headers.items()}
        warnings = self._adapter.list_warnings(request, redacted_headers)
        return Speech(decode_engine_audio(data, request.text), warnings=warnings)
