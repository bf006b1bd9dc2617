"""The settings common to all engine tables in `takeroom.toml`, and an engine's capabilities."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator

from models.engines import Engine, OptionValues
from models.messages import ModelMessage


class StrictModel(BaseModel):
    """Rejects unknown keys, because servers ignore a misspelt key silently."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Capabilities(StrictModel):
    seed: bool = False
    reference: bool = False
    reference_seconds: tuple[float, float] = (0, 600)
    instructions: bool = False
    languages: tuple[str, ...] = ()  # Empty means any language.

    def list_descriptions(self) -> list[ModelMessage]:
        """Return one label each for seeds, references, instructions and languages."""
        minimum, maximum = self.reference_seconds
        return [
            ModelMessage("engine.supports_seed", "seeds") if self.seed else ModelMessage("engine.no_seed", "no seed"),
            ModelMessage(
                "engine.supports_reference",
                "a reference of {minimum:g}–{maximum:g} s",
                minimum=minimum,
                maximum=maximum,
            )
            if self.reference
            else ModelMessage("engine.no_reference", "no reference, so no anchors"),
            ModelMessage("engine.supports_instructions", "instructions")
            if self.instructions
            else ModelMessage("engine.no_instructions", "no instructions"),
            ModelMessage("engine.languages", "languages: {languages}", languages=list(self.languages))
            if self.languages
            else ModelMessage("engine.any_language", "languages: any"),
        ]


class EngineOptions(StrictModel):
    """The options that can differ between emotions. A `ModelMessage` in a field's annotation is its help text."""

    instructions: Annotated[str | None, ModelMessage("engine.option_instructions", "how to say it, in words")] = None
    extra: Annotated[OptionValues, ModelMessage("engine.option_extra", "other options, sent unchecked")] = {}


class EngineSettings(StrictModel):
    default_capabilities: ClassVar[Capabilities | None] = None
    # Of "voice" and "reference": a speaker needs at least one of these before generation starts.
    required_speaker_inputs: ClassVar[tuple[str, ...]] = ()

    kind: str
    can: Capabilities | None = None  # None until a command engine has declared its capabilities.
    voice: str = ""  # The default for speakers without a voice.
    options: Any = EngineOptions()  # Each subclass declares its own options class.
    emotions: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _merge_default_capabilities(cls, table: Any) -> Any:
        if cls.default_capabilities and isinstance(table, dict) and isinstance(overrides := table.get("can", {}), dict):
            return table | {"can": cls.default_capabilities.model_dump() | overrides}
        return table

    def get_emotion_options(self, emotion: str, family: str) -> OptionValues:
        """Merge the table of `emotion` into `options`. `family` is the emotion's canonical name: "joy" for 喜び."""
        emotion_options = self.emotions.get(emotion) or self.emotions.get(family)
        merged: OptionValues = {}
        for options in filter(None, (self.options, emotion_options)):
            overrides = options.model_dump(exclude_unset=True, exclude_none=True)
            if "extra" in overrides:
                overrides["extra"] = merged.get("extra", {}) | overrides["extra"]
            merged |= overrides
        return merged

    def list_option_descriptions(self) -> dict[str, ModelMessage]:
        """Return the help text of each option, by name."""
        fields = type(self.options).model_fields
        return {name: item for name in fields for item in fields[name].metadata if isinstance(item, ModelMessage)}

    def build_request_text(self, text: str, text_with_emoji: str, options: OptionValues) -> str:
        """Return `text` by default, since most engines would read emoji aloud."""
        return text

    def load_engine(self, name: str, project_directory: Path, device_setting: str) -> Engine:
        raise NotImplementedError
