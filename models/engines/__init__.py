"""The interface between Takeroom and a text-to-speech engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from models.messages import ModelMessage

if TYPE_CHECKING:
    from models.audio import Audio, Samples

# An emotion's table in `takeroom.toml`. It has no fixed schema: `extra` and a command's options take any keys.
OptionValues = dict[str, Any]


@dataclass(frozen=True)
class Reference:
    """A clip whose voice and delivery the engine imitates."""

    path: Path
    text: str | None
    is_anchor: bool  # An anchor already has the emotion; a base reference does not.
    latent: Sequence[float] | None = None  # Set if this engine generated the clip.


@dataclass(frozen=True)
class Request:
    text: str
    language: str
    emotion: str
    seed: int | None  # None if the engine accepts no seed.
    settings: OptionValues
    voice: str | None = None
    reference: Reference | None = None
    instructions: str | None = None
    shift: "Samples | None" = None  # For a `SteerableEngine`: the offset to add to the latent of `reference`.
    latent: Sequence[float] | None = None  # The exact latent to use, for regenerating a lost take.

    def get_engine_options(self, excluded_names: Sequence[str] = ()) -> OptionValues:
        """Return `settings` without `instructions` and `excluded_names`, and with the `extra` table merged in."""
        excluded_names = ("instructions", "extra", *excluded_names)
        options = {name: value for name, value in self.settings.items() if name not in excluded_names}
        return options | self.settings.get("extra", {})


@dataclass(frozen=True)
class Speech:
    audio: "Audio"
    latent: Sequence[float] | None = None  # Passed back in `Reference.latent` if the take becomes an anchor.
    warnings: Sequence[ModelMessage] = ()


class Engine(Protocol):
    max_concurrency: int  # Requests that it serves in parallel with measurement; 0 if it runs in the worker's thread.

    def synthesise_speech(self, request: Request) -> Speech: ...

    def close(self) -> None: ...


@runtime_checkable
class LocalEngine(Engine, Protocol):
    """An engine whose model runs in the worker's process."""

    @property
    def device(self) -> str:
        """The device in use, which may differ from the `device` setting."""
        ...


@runtime_checkable
class SteerableEngine(Engine, Protocol):
    """An engine with a latent space, in which the refiner shifts a take's delivery."""

    def embed_reference(self, request: Request) -> "Samples":
        """Return the position of `request.reference` in the latent space."""
        ...

    def compute_shift(self, change: Mapping[str, float], seed: int | None = None) -> "Samples":
        """Return the shift that changes the acoustic measures by about `change`. A `seed` adds random prosody."""
        ...
