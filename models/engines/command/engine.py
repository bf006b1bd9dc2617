"""Keeps the user's program running between requests, and restarts it after a crash or a timeout."""

import json
import os
import queue
import re
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from models.audio import read_audio_bytes
from models.engines import Request, Speech
from models.engines.audio_validation import decode_engine_audio
from models.engines.command import protocol
from models.engines.settings import Capabilities
from models.errors import BadAudioError, EngineFailedError, EngineUnavailableError, ModelUnavailableError
from models.messages import ModelMessage, wrap_external_text

_DEFAULT_ENVIRONMENT = {
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    "PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True",
}
_SECRET_NAME_PATTERN = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_MIN_SECRET_LENGTH = 8
_MAX_OUTPUT_LENGTH = 400
_EXIT_TIMEOUT_SECONDS = 2


class CommandEngine:
    max_concurrency = 1

    def __init__(
        self, name: str, command: Sequence[str], working_directory: Path, timeout_seconds: float, has_responded: bool
    ) -> None:
        """`has_responded` says whether the program has ever declared its capabilities."""
        self._name, self._command, self._working_directory = name, command, working_directory
        self._timeout_seconds, self._has_responded = timeout_seconds, has_responded
        self._request_lock = threading.Lock()
        self.declared_capabilities = self._start_process()
        self._has_responded = True

    def synthesise_speech(self, request: Request) -> Speech:
        with self._request_lock, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
            if self._process.poll() is not None:
                self._start_process()
            output_path = Path(directory, "take.wav")
            assert self._process.stdin
            with suppress(OSError):  # The process has exited, which `_read_response` reports.
                self._process.stdin.write(protocol.encode_request(request, output_path))
            reply = protocol.decode_reply(self._read_response())
            if reply.error:
                raise EngineFailedError(
                    "engine.command_error",
                    'The engine "{name}" says: {reason}',
                    name=self._name,
                    reason=_sanitise_output(reply.error),
                )
            try:
                data = read_audio_bytes(output_path)
            except BadAudioError as error:
                raise EngineFailedError(
                    "engine.command_output_unreadable",
                    'The engine "{name}" wrote no usable file at `out`. {cause}',
                    name=self._name,
                    cause=error,
                ) from error
        warnings = [wrap_external_text(_sanitise_output(reply.warning))] if reply.warning else []
        return Speech(decode_engine_audio(data, request.text), warnings=warnings)

    def close(self) -> None:
        """Close the program's stdin, which tells it to exit, and kill it after a timeout."""
        assert self._process.stdin
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_SECONDS)
        self._process.kill()
        self._process.wait()

    def _start_process(self) -> Capabilities:
        program, *arguments = self._command
        try:
            self._process = subprocess.Popen(
                [self._working_directory / program if Path(program).name != program else program, *arguments],
                bufsize=0,
                cwd=self._working_directory,
                env=_DEFAULT_ENVIRONMENT | os.environ,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            raise ModelUnavailableError(
                "engine.command_not_started",
                'The engine "{name}" cannot run {program}: {reason}.',
                name=self._name,
                program=program,
                reason=error.strerror,
            ) from error
        self._responses: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._recent_output: deque[str] = deque(maxlen=3)
        reader_arguments = self._process, self._responses, self._recent_output
        threading.Thread(target=_read_output, args=reader_arguments, daemon=True).start()
        return self._read_declaration()

    def _read_declaration(self) -> Capabilities:
        try:
            return protocol.decode_declaration(self._read_response())
        except EngineFailedError as error:
            raise EngineUnavailableError(
                "engine.declaration_missing",
                "{cause} It must first print its capabilities.",
                has_responded=self._has_responded,
                cause=error,
            ) from error
        except ValidationError as error:
            self.close()
            details = error.errors()[0]
            raise ModelUnavailableError(
                "engine.declaration_invalid",
                'The engine "{name}" declares an invalid capability, {key}: {reason}.',
                name=self._name,
                key=details["loc"][0],
                reason=details["msg"],
            ) from error

    def _read_response(self) -> dict[str, object]:
        try:
            if (response := self._responses.get(timeout=self._timeout_seconds)) is not None:
                return json.loads(response)  # It starts with a brace, so it is an object or invalid.
            cause = ModelMessage("engine.command_exited", 'The engine "{name}" stopped.', name=self._name)
        except queue.Empty:
            cause = ModelMessage(
                "engine.command_timeout",
                'The engine "{name}" did not answer within {seconds:g} s.',
                name=self._name,
                seconds=self._timeout_seconds,
            )
        except ValueError:
            cause = ModelMessage(
                "engine.command_invalid_json", 'The engine "{name}" did not answer with a JSON object.', name=self._name
            )
        self._process.kill()  # Otherwise a late response would be matched with the next request.
        self.close()
        if not self._recent_output:
            raise EngineFailedError.from_message(cause)
        raise EngineFailedError(
            "engine.command_last_output",
            '{cause} Its last output: "{output}"',
            cause=cause,
            output=_sanitise_output(" ".join(self._recent_output)),
        )


def _read_output(
    process: subprocess.Popen[bytes], responses: queue.SimpleQueue[str | None], recent_output: deque[str]
) -> None:
    """Put each response in `responses`, then None at the end of the output."""
    assert process.stdout
    with process.stdout as output:
        for raw_line in output:
            line = raw_line.decode(errors="replace").strip()
            if response := protocol.find_response(line):
                responses.put(response)
            elif line:
                recent_output.append(line)
    responses.put(None)


def _sanitise_output(text: str) -> str:
    """Redact and truncate `text`. The program inherits the environment, so a traceback may contain a key."""
    for name, value in os.environ.items():
        if _SECRET_NAME_PATTERN.search(name) and len(value) >= _MIN_SECRET_LENGTH:
            text = text.replace(value, "***")
    return " ".join(text.split())[-_MAX_OUTPUT_LENGTH:]
