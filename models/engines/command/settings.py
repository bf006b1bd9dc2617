"""The settings of a command engine."""

from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field

from models.engines import Engine
from models.engines.settings import EngineOptions, EngineSettings


class CommandOptions(EngineOptions):
    model_config = ConfigDict(extra="allow", frozen=True)  # The program defines the option names.


class CommandSettings(EngineSettings):
    kind: Literal["command"] = "command"
    command: list[str] = Field(min_length=1)  # Runs in the project directory, without a shell.
    timeout: float = Field(default=600, gt=0)
    options: CommandOptions = CommandOptions()
    emotions: dict[str, CommandOptions] = {}

    def load_engine(self, name: str, project_directory: Path, device_setting: str) -> Engine:
        from models.engines.command.engine import CommandEngine

        return CommandEngine(name, self.command, project_directory, self.timeout, has_responded=self.can is not None)
