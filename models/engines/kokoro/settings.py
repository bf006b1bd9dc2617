"""The settings of the Kokoro engine."""

from pathlib import Path
from typing import ClassVar, Literal

from models import hub
from models.device import choose_device
from models.engines import Engine, OptionValues
from models.engines.kokoro.delivery import Delivery, get_default_delivery
from models.engines.settings import Capabilities, EngineSettings


class KokoroSettings(EngineSettings):
    default_capabilities = Capabilities(seed=True, reference=True, languages=("en", "ja"))
    FILENAMES: ClassVar = ("tokenizer.json", "onnx/model.onnx")

    kind: Literal["kokoro"] = "kokoro"
    model: str = "onnx-community/Kokoro-82M-v1.0-ONNX"
    options: Delivery = Delivery()
    emotions: dict[str, Delivery] = {}

    def get_emotion_options(self, emotion: str, family: str) -> OptionValues:
        return get_default_delivery(family).model_dump() | super().get_emotion_options(emotion, family)

    def load_engine(self, name: str, project_directory: Path, device_setting: str) -> Engine:
        from models.engines.kokoro.engine import KokoroEngine

        device = choose_device(device_setting, on_warning=lambda _: None)  # Loading Whisper reports a CPU fallback.
        return KokoroEngine(hub.resolve_source(project_directory, self.model), device, project_directory)
