"""The settings, options and default capabilities of each HTTP engine."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field

from models.engines import Engine, OptionValues
from models.engines.settings import Capabilities, EngineOptions, EngineSettings
from models.errors import InvalidUrlError
from models.messages import ModelMessage

if TYPE_CHECKING:
    from models.engines.http.adapters import OpenAiAdapter


def normalise_base_url(raw_url: str) -> str:
    """Return the server's base URL. Users also paste the URL of the API or of the speech route."""
    url = urlsplit(raw_url.strip() if "://" in raw_url else f"http://{raw_url.strip()}")
    if url.username or url.password or url.query:  # The message omits `raw_url`, which may contain a secret.
        raise InvalidUrlError(
            "engine.url_with_secret", "an engine's address must hold no key or password; name a variable in key_env"
        )
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or re.search(r"\s", url.geturl()):
        raise InvalidUrlError(
            "engine.url_invalid", '"{url}" is not an address such as http://127.0.0.1:8088', url=raw_url
        )
    return f"{url.scheme}://{url.netloc}" + re.sub(r"(/v1(/audio/speech)?|/tts)?/*$", "", url.path, count=1)


Urls = Annotated[
    list[Annotated[str, AfterValidator(normalise_base_url)]],
    BeforeValidator(lambda urls: [urls] if isinstance(urls, str) else urls),
    Field(min_length=1, max_length=64, validation_alias=AliasChoices("urls", "url")),
]
_NonNegative = Annotated[float | None, Field(ge=0)]
_Positive = Annotated[float | None, Field(gt=0)]
_Count = Annotated[int | None, Field(ge=1)]
_SPEED_HELP = ModelMessage("engine.option_speed", "times the speaking rate")


class HttpSettings(EngineSettings):
    urls: Urls
    model: str = ""
    key_env: str = Field(default="", pattern=r"^([A-Z_][A-Z0-9_]*)?$")  # The variable's name, never the key.
    timeout: float = Field(default=330, gt=0)  # Irodori waits up to 300 s for its own model.

    def load_engine(self, name: str, project_directory: Path, device_setting: str) -> Engine:
        from models.engines.http.client import HttpEngine
        from models.engines.http.connection import ServerConnection

        connections = [ServerConnection(url, self.key_env, self.timeout) for url in self.urls]
        return HttpEngine(name, self._create_adapter(), connections)

    def _create_adapter(self) -> "OpenAiAdapter":
        from models.engines.http.adapters import ADAPTERS

        return ADAPTERS[self.kind](self.model)


class IrodoriOptions(EngineOptions):
    instructions: Annotated[str | None, ModelMessage("engine.option_caption", "the caption")] = Field(
        default=None, validation_alias=AliasChoices("instructions", "caption")
    )
    cue: Annotated[str | None, ModelMessage("engine.option_cue", "emoji put before the text")] = None
    cfg_scale_speaker: Annotated[
        _NonNegative, ModelMessage("engine.option_cfg_scale_speaker", "closeness to the reference (5)")
    ] = None
    cfg_scale_text: Annotated[
        _NonNegative, ModelMessage("engine.option_cfg_scale_text", "closeness to the text (3)")
    ] = None
    cfg_scale_caption: Annotated[
        _NonNegative, ModelMessage("engine.option_cfg_scale_caption", "closeness to the caption (3)")
    ] = None
    num_steps: Annotated[_Count, ModelMessage("engine.option_num_steps", "sampling steps (40)")] = None
    duration_scale: Annotated[_Positive, ModelMessage("engine.option_duration_scale", "times the predicted length")] = (
        None
    )


class IrodoriSettings(HttpSettings):
    default_capabilities = Capabilities(
        seed=True, reference=True, reference_seconds=(0, 120), instructions=True, languages=("ja",)
    )
    required_speaker_inputs: ClassVar = ("reference", "voice")  # Without either, each seed gives a different voice.

    kind: Literal["irodori"] = "irodori"
    urls: Urls = ["http://127.0.0.1:8088"]
    model: str = "irodori-tts"
    options: IrodoriOptions = IrodoriOptions()
    emotions: dict[str, IrodoriOptions] = {}

    def build_request_text(self, text: str, text_with_emoji: str, options: OptionValues) -> str:
        return options.get("cue", "") + text_with_emoji


class VllmOmniOptions(EngineOptions):
    max_new_tokens: Annotated[_Count, ModelMessage("engine.option_max_new_tokens", "maximum output tokens")] = None


class VllmOmniSettings(HttpSettings):
    default_capabilities = Capabilities(seed=True, reference=True, reference_seconds=(1, 30), instructions=True)

    kind: Literal["vllm-omni"] = "vllm-omni"
    urls: Urls = ["http://127.0.0.1:8091"]
    options: VllmOmniOptions = VllmOmniOptions()
    emotions: dict[str, VllmOmniOptions] = {}


class ChatterboxOptions(EngineOptions):
    exaggeration: Annotated[_NonNegative, ModelMessage("engine.option_exaggeration", "emotion intensity (0.5)")] = None
    cfg_weight: Annotated[
        _NonNegative, ModelMessage("engine.option_cfg_weight", "closeness to the reference (0.5)")
    ] = None
    temperature: Annotated[
        _NonNegative, ModelMessage("engine.option_chatterbox_temperature", "variation between seeds (0.8)")
    ] = None
    speed_factor: Annotated[_Positive, _SPEED_HELP] = None


class ChatterboxSettings(HttpSettings):
    default_capabilities = Capabilities(seed=True, reference=True, reference_seconds=(0, 30))
    required_speaker_inputs: ClassVar = ("reference", "voice")

    kind: Literal["chatterbox"] = "chatterbox"
    urls: Urls = ["http://127.0.0.1:8004"]
    options: ChatterboxOptions = ChatterboxOptions()
    emotions: dict[str, ChatterboxOptions] = {}


class GptSovitsOptions(EngineOptions):
    top_k: Annotated[_Count, ModelMessage("engine.option_top_k", "number of candidate tokens (15)")] = None
    top_p: Annotated[
        _Positive, Field(le=1), ModelMessage("engine.option_top_p", "cumulative probability of the candidates (1)")
    ] = None
    temperature: Annotated[
        _NonNegative, ModelMessage("engine.option_sovits_temperature", "variation between seeds (1)")
    ] = None
    speed_factor: Annotated[_Positive, _SPEED_HELP] = None


class GptSovitsSettings(HttpSettings):
    default_capabilities = Capabilities(
        seed=True, reference=True, reference_seconds=(3, 10), languages=("ja", "en", "zh", "ko", "yue")
    )
    required_speaker_inputs: ClassVar = ("reference",)

    kind: Literal["gpt-sovits"] = "gpt-sovits"
    urls: Urls = ["http://127.0.0.1:9880"]
    audio_folder: str = ""  # The path of the project's `audio` directory on the server, if it differs.
    options: GptSovitsOptions = GptSovitsOptions()
    emotions: dict[str, GptSovitsOptions] = {}

    def _create_adapter(self) -> "OpenAiAdapter":
        from models.engines.http.adapters import GptSovitsAdapter

        return GptSovitsAdapter(self.model, self.audio_folder)


class OpenAiOptions(EngineOptions):
    speed: Annotated[float | None, Field(ge=0.25, le=4), _SPEED_HELP] = None


class OpenAiSettings(HttpSettings):
    default_capabilities = Capabilities(instructions=True)

    kind: Literal["openai"] = "openai"
    urls: Urls = ["http://127.0.0.1:8880"]  # The default is never a paid service.
    model: str = "tts-1"
    voice: str = "alloy"
    options: OpenAiOptions = OpenAiOptions()
    emotions: dict[str, OpenAiOptions] = {}
