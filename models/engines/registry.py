"""The engine kinds that a project can configure."""

from typing import Annotated, get_args

from pydantic import Field

from models.engines.command.settings import CommandSettings
from models.engines.http.settings import (
    ChatterboxSettings,
    GptSovitsSettings,
    IrodoriSettings,
    OpenAiSettings,
    VllmOmniSettings,
)
from models.engines.kokoro.settings import KokoroSettings

_SettingsUnion = (
    KokoroSettings
    | IrodoriSettings
    | VllmOmniSettings
    | ChatterboxSettings
    | GptSovitsSettings
    | OpenAiSettings
    | CommandSettings
)
AnyEngineSettings = Annotated[_SettingsUnion, Field(discriminator="kind")]
ENGINE_KINDS = {
    settings_class.model_fields["kind"].default: settings_class for settings_class in get_args(_SettingsUnion)
}
