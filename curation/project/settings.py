"""The schema of `takeroom.toml`, and parsing and editing of its text."""

import json
import tomllib
from collections.abc import Mapping
from functools import cached_property
from importlib import resources
from pathlib import Path
from string import Template
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from curation.errors import TakeroomError
from curation.messages.formatting import is_translatable
from curation.messages.message import Message, join_sentences, to_message
from curation.rules import emotions, languages
from curation.rules.gate import Thresholds
from db.decision_values import SettingsChanges
from models.engines.http.settings import normalise_base_url
from models.engines.registry import ENGINE_KINDS, AnyEngineSettings
from models.recogniser.names import resolve_whisper_name

SETTINGS_FILE_NAME = "takeroom.toml"
NO_ENGINE = "none"
MAX_SEEDS = 64
_MEASURING_VERSION = 3  # Increment it when a measurement or a bundled weight file changes.


class SettingValueError(TakeroomError, ValueError):
    """An invalid value. It is a ValueError so that pydantic validators can raise it."""


def normalise_postgres_url(raw_url: str) -> str:
    url = urlsplit(raw_url.strip())
    if url.scheme.partition("+")[0] not in ("postgresql", "postgres") or not url.path.strip("/"):
        raise SettingValueError(
            "project.invalid_ledger_url", "The ledger URL must have the form postgresql://USER@HOST/DATABASE."
        )
    if url.password or "password=" in url.query:  # The project directory is shared, and messages show the URL.
        raise SettingValueError(
            "project.password_in_ledger_url",
            "The ledger URL must contain no password; put it in PGPASSWORD or in .pgpass.",
        )
    return f"postgresql://{url.netloc}{url.path}" + (f"?{url.query}" if url.query else "")


class GateSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    ratio: float = Field(default=Thresholds.ratio, ge=0, le=1)
    tail: int = Field(default=Thresholds.tail, ge=0)
    ratio_without_tail: float = Field(default=Thresholds.ratio_without_tail, ge=0, le=1)


Interval = Annotated[tuple[float, float], AfterValidator(lambda pair: tuple(sorted(pair)))]


class TripletSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    similarity: Interval | Literal["calibrated"] = "calibrated"
    rate: Interval = (0.85, 1.15)
    pace_rate: Interval = (0.7, 1.4)
    llm_url: Annotated[
        str, AfterValidator(lambda url: url and normalise_base_url(url.strip().removesuffix("/chat/completions")))
    ] = ""
    llm_model: str = ""
    llm_key_env: str = Field(default="", pattern=r"^([A-Z_][A-Z0-9_]*)?$")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    language: Annotated[str, AfterValidator(languages.parse_language_code)]
    whisper: str = Field(min_length=1)
    ranking: Literal["learned", "cosine", "prosody"] = "learned"
    learn_preference: bool = True
    voice_model: Literal["ge2e", "ecapa", "wespeaker"] = "ge2e"
    voice_model_source: str = ""
    feature_encoder: str = Field(default="base", min_length=1)
    sentence_encoder: str = Field(default="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", min_length=1)
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    ledger: Annotated[str, AfterValidator(lambda url: url and normalise_postgres_url(url))] = ""
    engine: str = NO_ENGINE
    seeds: int = Field(default=4, ge=1, le=MAX_SEEDS)
    more_seeds: int = Field(default=3, ge=1, le=MAX_SEEDS)
    max_reference_seconds: float = Field(default=55, gt=0)
    gate: GateSettings = GateSettings()
    triplets: TripletSettings = TripletSettings()
    engines: dict[str, AnyEngineSettings] = {}

    @field_validator("engines", mode="before")
    @classmethod
    def _default_kind_to_table_name(cls, tables: Any) -> Any:
        if not isinstance(tables, dict):
            return tables
        return {name: {"kind": name} | table if isinstance(table, dict) else table for name, table in tables.items()}

    @field_validator("engines")
    @classmethod
    def _canonicalise_emotion_names(cls, engines: dict[str, AnyEngineSettings]) -> dict[str, AnyEngineSettings]:
        return {
            name: engine.model_copy(
                update={
                    "emotions": {emotions.canonicalise_emotion(key): value for key, value in engine.emotions.items()}
                }
            )
            for name, engine in engines.items()
        }

    @model_validator(mode="after")
    def _validate_default_engine(self) -> Self:
        if problem := self.find_engine_problem(self.engine):
            raise SettingValueError.from_message(problem)
        return self

    def find_engine_problem(self, name: str) -> Message | None:
        """Return why the engine `name` cannot be used in this project, or None if it can."""
        if name == NO_ENGINE:
            return None
        if name not in self.engines:
            return Message(
                "project.engine_not_found",
                'There is no engine "{name}"; choose from {names}.',
                name=name,
                names=[*self.engines, NO_ENGINE],
            )
        capabilities = self.engines[name].can
        if not capabilities or not capabilities.languages or self.language in capabilities.languages:
            return None
        parameters = {"name": name, "languages": list(capabilities.languages), "language": self.language}
        if name == "kokoro":
            return Message(
                "project.unsupported_language", 'The engine "{name}" speaks {languages}, not {language}.', **parameters
            )
        return Message(
            "project.undeclared_language",
            'The engine "{name}" speaks {languages}, not {language}. '
            "If your model supports it, set engines.{name}.can.languages in takeroom.toml.",
            **parameters,
        )

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(ratio=self.gate.ratio, tail=self.gate.tail, ratio_without_tail=self.gate.ratio_without_tail)

    @cached_property
    def measured_with(self) -> str:
        """The key of the measurements that are valid under these settings."""
        name = f"{resolve_whisper_name(self.whisper)} {self.language} {self.voice_model} v{_MEASURING_VERSION}"
        sources = self.model_dump_json(include={"voice_model_source", "feature_encoder"}, exclude_defaults=True)
        return name if sources == "{}" else f"{name} {sources}"

    @cached_property
    def verdict_inputs(self) -> tuple[str, Mapping[str, object]]:
        """The settings that verdicts depend on, in a JSON-serialisable form."""
        fields: Any = dict.fromkeys(["engine", "gate", "ranking", "learn_preference"], True)
        fields["engines"] = {"__all__": {"can", "voice"}}
        return self.measured_with, self.model_dump(include=fields)


def parse_settings(data: bytes, location: Path | str = SETTINGS_FILE_NAME) -> Settings:
    """`location` names the file in error messages."""
    try:
        return Settings(**tomllib.loads(data.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise TakeroomError(
            "project.settings_not_utf8", "{location} is not UTF-8. Save it again as UTF-8.", location=location
        ) from error
    except tomllib.TOMLDecodeError as error:
        raise TakeroomError(
            "project.settings_syntax_error", "{location}: {reason}.", location=location, reason=str(error)
        ) from error
    except ValidationError as error:
        problems = [_describe_validation_error(details, location) for details in error.errors()]
        raise TakeroomError.from_message(join_sentences(problems)) from error


def render_settings_template(language: str, whisper: str, engine: str) -> bytes:
    """Return the commented settings file of a new project."""
    template = Template((resources.files("curation") / "data" / SETTINGS_FILE_NAME).read_text("utf-8"))
    values = {"language": language, "whisper": whisper, "engine": engine}
    return template.substitute({name: json.dumps(value, ensure_ascii=False) for name, value in values.items()}).encode()


def apply_settings_changes(data: bytes, changes: SettingsChanges) -> bytes:
    """Return the TOML document `data` with `changes` applied. Comments and layout are preserved."""
    import tomlkit

    document = tomlkit.parse(data.decode("utf-8-sig"))
    for (*table_names, key), value in changes.items():
        table: Any = document
        for table_name in table_names:
            table = table.setdefault(table_name, tomlkit.table(is_super_table=True))
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value
    return tomlkit.dumps(document).encode()


def _describe_validation_error(details: ErrorDetails, location: Path | str) -> Message:
    key_path, context = details["loc"], details.get("ctx", {})
    if key_path[:1] == ("engines",):  # pydantic inserts the engine's kind after its name.
        key_path = key_path[:2] + key_path[3:]
    parameters = {"location": location, "name": ".".join(map(str, key_path))}
    match details["type"]:
        case "union_tag_invalid":
            return Message(
                "project.setting_needs_kind",
                "{location}: {name} needs a kind: {kinds}.",
                kinds=list(ENGINE_KINDS),
                **parameters,
            )
        case "extra_forbidden":
            return Message("project.unknown_setting", "{location}: there is no setting {name}.", **parameters)
        case "missing":
            return Message("project.missing_setting", "{location}: the setting {name} is required.", **parameters)
        case "less_than_equal":
            return Message(
                "project.setting_above_maximum",
                "{location}: {name}: input should be less than or equal to {limit:g}.",
                limit=context["le"],
                **parameters,
            )
        case "greater_than_equal":
            return Message(
                "project.setting_below_minimum",
                "{location}: {name}: input should be greater than or equal to {limit:g}.",
                limit=context["ge"],
                **parameters,
            )
        case "value_error" if is_translatable(cause := context["error"]):
            return Message(
                "project.rejected_setting", "{location}: {cause}", location=location, cause=to_message(cause)
            )
    reason = details["msg"].removeprefix("Value error, ")
    return Message(
        "project.invalid_setting", "{location}: {name}: {reason}.", reason=reason[0].lower() + reason[1:], **parameters
    )
