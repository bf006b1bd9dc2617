"""Kokoro's options, and their default values for each emotion."""

from typing import Annotated

from pydantic import Field

from models.engines.settings import StrictModel
from models.messages import ModelMessage


class Delivery(StrictModel):
    """Prosody relative to the voice's unmodified output."""

    pitch: Annotated[float, Field(ge=-12, le=12), ModelMessage("engine.option_pitch", "semitones up or down")] = 0
    range: Annotated[float, Field(ge=0.1, le=3), ModelMessage("engine.option_range", "times the pitch range")] = 1
    pace: Annotated[float, Field(ge=0.5, le=2), ModelMessage("engine.option_speed", "times the speaking rate")] = 1
    tremor: Annotated[float, Field(ge=0, le=3), ModelMessage("engine.option_tremor", "semitones of tremor")] = 0
    variation: Annotated[
        float, Field(ge=0, le=3), ModelMessage("engine.option_variation", "variation between seeds")
    ] = 1


_EMOTION_DELIVERIES = {
    "neutral": Delivery(variation=0.5),
    "joy": Delivery(pitch=3.5, range=1.5, pace=1.08),
    "sadness": Delivery(pitch=-1.5, range=0.55, pace=0.8, tremor=0.3),
    "anger": Delivery(pitch=1.5, range=1.6, pace=1.16),
    "fear": Delivery(pitch=4, range=0.75, pace=1.14, tremor=0.9),
    "surprise": Delivery(pitch=4.5, range=1.8, pace=1.0),
    "disgust": Delivery(pitch=-2.5, range=1.25, pace=0.85),
    "excitement": Delivery(pitch=5, range=1.55, pace=1.2),
    "tenderness": Delivery(pitch=1, range=0.75, pace=0.85),
    "worry": Delivery(pitch=2, range=0.7, pace=0.95, tremor=0.5),
    "embarrassment": Delivery(pitch=3, range=0.85, pace=0.9, tremor=0.3),
    "confidence": Delivery(pitch=-1.5, range=1.45, pace=0.95),
    "boredom": Delivery(pitch=-3, range=0.4, pace=0.85),
}
_FALLBACK_DELIVERY = Delivery(pitch=2, range=1.4)


def get_default_delivery(emotion_family: str) -> Delivery:
    return _EMOTION_DELIVERIES.get(emotion_family, _FALLBACK_DELIVERY)
