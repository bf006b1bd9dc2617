"""The request format of each server's API, including how it receives the reference."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass

from models.audio import load_audio
from models.engines import Reference, Request
from models.errors import EngineFailedError
from models.messages import ModelMessage, wrap_external_text

RequestBody = dict[str, object]

_VLLM_LANGUAGE_NAMES = {
    "en": "English",
    "ja": "Japanese",
    "zh": "Chinese",
    "ko": "Korean",
    "de": "German",
    "fr": "French",
    "ru": "Russian",
    "pt": "Portuguese",
    "es": "Spanish",
    "it": "Italian",
}


@dataclass(frozen=True)
class Upload:
    route: str
    files: dict[str, tuple[str, bytes, str]]
    fields: dict[str, str]


class OpenAiAdapter:
    """OpenAI's speech API, and the base class of the other adapters. A body's None values are not sent."""

    route = "/v1/audio/speech"

    def __init__(self, model: str) -> None:
        self._model = model

    def build_body(self, request: Request) -> RequestBody:
        fields: RequestBody = {"instructions": request.instructions, "seed": request.seed}
        return self._build_common_fields(request) | _get_options(request) | fields

    def build_upload(self, reference: Reference) -> Upload | None:
        return None

    def list_warnings(self, request: Request, headers: Mapping[str, str]) -> list[ModelMessage]:
        """`headers` has lower-case names. Raise `EngineFailedError` if they show that the audio is unusable."""
        return []

    def _build_common_fields(self, request: Request) -> RequestBody:
        return {"model": self._model or None, "input": request.text, "voice": request.voice, "response_format": "wav"}


class IrodoriAdapter(OpenAiAdapter):
    def build_body(self, request: Request) -> RequestBody:
        # Chunking would concatenate several generations into one take.
        fields: RequestBody = {"seed": request.seed, "caption": request.instructions, "chunking_enabled": False}
        voice = _get_upload_name(request.reference) if request.reference else request.voice or "none"
        irodori_fields = omit_none_values(fields | _get_options(request))
        return self._build_common_fields(request) | {"voice": voice, "irodori": irodori_fields}

    def build_upload(self, reference: Reference) -> Upload:
        return Upload("/v1/audio/voices", {"file": _encode_file(reference)}, {"voice_id": _get_upload_name(reference)})

    def list_warnings(self, request: Request, headers: Mapping[str, str]) -> list[ModelMessage]:
        """Skip "info:" entries, except those that report an ignored reference or caption that was sent."""
        entries = dict.fromkeys(headers.get("x-irodori-messages", "").split(" | "))
        inputs = {"speaker": request.reference, "reference": request.reference, "caption": request.instructions}
        sent_inputs = [name for name, value in inputs.items() if value]
        warnings = [
            wrap_external_text(entry.removeprefix("warning: ").removeprefix("info: "))
            for entry in filter(None, entries)
            if not entry.startswith("info:") or ("ignor" in entry and any(name in entry for name in sent_inputs))
        ]
        actual_seed = headers.get("x-irodori-seed", str(request.seed))
        if request.seed and actual_seed != str(request.seed):
            warnings.append(
                ModelMessage(
                    "engine.seed_changed",
                    "The server used seed {actual_seed}, not {seed}.",
                    actual_seed=actual_seed,
                    seed=request.seed,
                )
            )
        return warnings


class VllmOmniAdapter(OpenAiAdapter):
    def build_body(self, request: Request) -> RequestBody:
        fields: RequestBody = {"language": _VLLM_LANGUAGE_NAMES.get(request.language, "Auto")}
        if reference := request.reference:
            data_url = "data:audio/wav;base64," + base64.b64encode(_encode_file(reference)[1]).decode()
            fields |= {"task_type": "Base", "ref_audio": data_url, "ref_text": reference.text, "voice": None}
            fields["x_vector_only_mode"] = None if reference.text else True  # Required for a reference without text.
        return super().build_body(request) | fields | _get_options(request)

    def list_warnings(self, request: Request, headers: Mapping[str, str]) -> list[ModelMessage]:
        if headers.get("x-audio-truncated", "").lower() == "true":
            raise EngineFailedError(
                "engine.token_limit", "The server cut the audio short at its token limit. Raise max_new_tokens."
            )
        return []


class ChatterboxAdapter(OpenAiAdapter):
    route = "/tts"  # Its OpenAI route does not accept `exaggeration`, and splits the text.

    def build_body(self, request: Request) -> RequestBody:
        voice_fields: RequestBody = {"voice_mode": "predefined", "predefined_voice_id": request.voice}
        if request.reference:
            filename = f"{_get_upload_name(request.reference)}.wav"
            voice_fields = {"voice_mode": "clone", "reference_audio_filename": filename}
        return {
            "text": request.text,
            "seed": request.seed,
            "language": request.language,
            **voice_fields,
            "split_text": False,
            "output_format": "wav",
            **_get_options(request),
        }

    def build_upload(self, reference: Reference) -> Upload:
        return Upload("/upload_reference", {"files": _encode_file(reference)}, {})


class GptSovitsAdapter(OpenAiAdapter):
    route = "/tts"

    def __init__(self, model: str, server_audio_directory: str = "") -> None:
        super().__init__(model)
        self._server_audio_directory = server_audio_directory.rstrip("/\\")

    def build_body(self, request: Request) -> RequestBody:
        assert request.reference, "the scheduler plans no take for a speaker without a reference"
        path, directory = request.reference.path, self._server_audio_directory
        return {
            "text": request.text,
            "text_lang": request.language,
            "ref_audio_path": "/".join([directory, *path.parts[-2:]]) if directory else str(path),
            "prompt_text": request.reference.text,
            "prompt_lang": request.language,
            "seed": request.seed,
            "text_split_method": "cut0",
            "media_type": "wav",
            "streaming_mode": False,
            **_get_options(request),
        }


ADAPTERS: dict[str, type[OpenAiAdapter]] = {
    "openai": OpenAiAdapter,
    "irodori": IrodoriAdapter,
    "vllm-omni": VllmOmniAdapter,
    "chatterbox": ChatterboxAdapter,
    "gpt-sovits": GptSovitsAdapter,
}


def omit_none_values(body: RequestBody) -> RequestBody:
    return {name: value for name, value in body.items() if value is not None}


def _get_options(request: Request) -> RequestBody:
    return request.get_engine_options(excluded_names=["cue"])  # The cue is already part of `request.text`.


def _get_upload_name(reference: Reference) -> str:
    """Stored audio is named by its digest, so a name that already exists on the server is the same clip."""
    return f"takeroom_{reference.path.stem[:24]}"


def _encode_file(reference: Reference) -> tuple[str, bytes, str]:
    """Return the filename, content and media type of a multipart upload."""
    return f"{_get_upload_name(reference)}.wav", load_audio(reference.path).to_wav(), "audio/wav"
