"""The wire format between Takeroom and a command engine. Users' programs depend on every key in this module."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from models.engines import OptionValues, Request
from models.engines.settings import Capabilities, StrictModel

# Models print freely, so only prefixed JSON is a response. It may follow a progress bar's unfinished line.
_RESPONSE_PATTERN = re.compile(r"takeroom (\{.*)")


class _Declaration(StrictModel):
    """The program's first response."""

    seed: bool = False
    reference: bool = False
    reference_seconds: tuple[float, float] = (0, 600)
    instructions: bool = False
    languages: tuple[str, ...] = ()


class _RequestPayload(TypedDict):
    text: str
    language: str
    emotion: str
    seed: int | None
    voice: str | None
    instructions: str | None
    reference: str | None
    reference_text: str | None
    options: OptionValues
    out: str


@dataclass(frozen=True)
class Reply:
    error: str | None
    warning: str | None


def find_response(output_line: str) -> str | None:
    """Return the JSON text in `output_line`, or None if the line is ordinary output."""
    match = _RESPONSE_PATTERN.search(output_line)
    return match[1] if match else None


def encode_request(request: Request, output_path: Path) -> bytes:
    reference = request.reference
    payload: _RequestPayload = {
        "text": request.text,
        "language": request.language,
        "emotion": request.emotion,
        "seed": request.seed,
        "voice": request.voice,
        "instructions": request.instructions,
        "reference": str(reference.path) if reference else None,
        "reference_text": reference.text if reference else None,
        "options": request.get_engine_options(),
        "out": str(output_path),
    }
    return json.dumps(payload, default=str).encode() + b"\n"  # `default` covers TOML dates in the options.


def decode_declaration(response: Mapping[str, object]) -> Capabilities:
    """Raise pydantic's `ValidationError` for an unknown key or an invalid value."""
    declaration = _Declaration.model_validate(response)
    return Capabilities(
        seed=declaration.seed,
        reference=declaration.reference,
        reference_seconds=declaration.reference_seconds,
        instructions=declaration.instructions,
        languages=declaration.languages,
    )


def decode_reply(response: Mapping[str, object]) -> Reply:
    """Ignore unknown keys and empty values."""
    error, warning = response.get("error"), response.get("warning")
    return Reply(error=str(error) if error else None, warning=str(warning) if warning else None)
