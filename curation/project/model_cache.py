"""The cache of models and engines that a process has loaded."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, TypeVar, cast

from curation.errors import TakeroomError
from curation.messages.message import Message, to_message
from curation.project import model_revisions, recipes, trust
from curation.project.model_revisions import ModelSpec
from curation.project.project import Project
from curation.project.settings import Settings
from db import speakers
from db.ledger import LedgerError
from models import digests
from models.device import choose_device, format_devices
from models.engines import Engine, LocalEngine, SteerableEngine
from models.engines.kokoro.settings import KokoroSettings
from models.engines.settings import EngineSettings
from models.errors import EngineUnavailableError, ModelUnavailableError, is_out_of_memory, summarise_error
from models.messages import ModelMessage

if TYPE_CHECKING:
    from models.measure.acoustic_features import AcousticFeatureExtractor
    from models.measure.pipeline import MeasurementPipeline
    from models.refiner.flow import Refiner
    from models.refiner.sentence_encoder import SentenceEncoder

T = TypeVar("T")

logger = logging.getLogger(__name__)


class _ModelKind(Enum):
    MEASUREMENT_PIPELINE = auto()
    FEATURE_EXTRACTOR = auto()
    SENTENCE_ENCODER = auto()
    REFINER = auto()


_CacheKey = _ModelKind | str  # A string is an engine's name.


@dataclass(frozen=True)
class _CacheEntry:
    model: Any
    config: object
    revisions: list[str]


class ModelCache:
    """Loads each model at its first use, and caches it until its settings or its pinned revision change."""

    def __init__(
        self,
        project: Project,
        on_activity: Callable[[Message], object] = lambda _: None,
        on_warning: Callable[[Message], object] = logger.warning,
    ) -> None:
        self._project, self._on_activity, self._on_warning = project, on_activity, on_warning
        self._entries: dict[_CacheKey, _CacheEntry] = {}
        self._engines: dict[str, Engine] = {}
        self.device: str | None = None

    def get_measurement_pipeline(self, settings: Settings) -> "MeasurementPipeline":
        def load_pipeline(whisper_source: str, *_: str) -> "MeasurementPipeline":
            self._on_activity(
                Message(
                    "project.loading_whisper",
                    "Loading Whisper {model}; the first time, it is downloaded",
                    model=settings.whisper,
                )
            )
            from models.measure.pipeline import MeasurementPipeline

            extractor = self.get_feature_extractor(settings)
            return MeasurementPipeline(
                whisper_source, extractor, settings.language, str(self.device), self._report_warning
            )

        config, specs = (settings.measured_with, settings.device), model_revisions.list_measurement_specs(settings)
        return self._get_or_load(_ModelKind.MEASUREMENT_PIPELINE, config, specs, load_pipeline)

    def get_feature_extractor(self, settings: Settings) -> "AcousticFeatureExtractor":
        def load_extractor(encoder_source: str, voice_model_source: str = "") -> "AcousticFeatureExtractor":
            from models.measure.acoustic_features import AcousticFeatureExtractor
            from models.measure.speaker_embedding import load_speaker_encoder

            trust.require_permissions(self._project, trust.list_voice_model_permissions(settings))
            self.device = choose_device(settings.device, self._report_warning)
            speaker_encoder = load_speaker_encoder(settings.voice_model, voice_model_source, self.device)
            return AcousticFeatureExtractor(encoder_source, speaker_encoder, self.device)

        config, specs = (settings.voice_model, settings.device), model_revisions.list_feature_extractor_specs(settings)
        return self._get_or_load(_ModelKind.FEATURE_EXTRACTOR, config, specs, load_extractor)

    def unload_measurement_models(self) -> None:
        """Call it after a failure, which may have corrupted their state in memory."""
        self._entries.pop(_ModelKind.MEASUREMENT_PIPELINE, None)
        self._entries.pop(_ModelKind.FEATURE_EXTRACTOR, None)

    def get_sentence_encoder(self, settings: Settings) -> "SentenceEncoder":
        def load_encoder(source: str) -> "SentenceEncoder":
            self._on_activity(
                Message(
                    "project.loading_sentence_encoder",
                    "Loading the sentence encoder for directions; the first time, it is downloaded",
                )
            )
            from models.refiner.sentence_encoder import SentenceEncoder

            return SentenceEncoder(source)

        specs = [model_revisions.get_sentence_encoder_spec(settings)]
        return self._get_or_load(_ModelKind.SENTENCE_ENCODER, None, specs, load_encoder)

    def get_refiner(self) -> "Refiner":
        """Return the refiner that was trained in this project, or else the bundled one."""
        from models.refiner.flow import BUNDLED_REFINER_PATH, Refiner

        path = self._project.refiner_file if self._project.refiner_file.is_file() else BUNDLED_REFINER_PATH
        config = path, path.stat().st_mtime_ns
        return self._get_or_load(_ModelKind.REFINER, config, [], lambda: Refiner.from_file(path))

    def get_steerable_engine(self, settings: Settings) -> tuple[SteerableEngine, EngineSettings]:
        """Return the engine that the refiner is trained on, with its settings."""
        kokoro_names = (name for name, config in settings.engines.items() if isinstance(config, KokoroSettings))
        if (name := next(kokoro_names, None)) is None:
            raise ModelUnavailableError(
                "project.refiner_needs_kokoro",
                "The refiner works on Kokoro. Add an [engines.kokoro] table to takeroom.toml.",
            )
        engine = self._get_or_start_engine(name, settings)
        assert isinstance(engine, SteerableEngine)
        return engine, settings.engines[name]

    def get_engine(self, name: str, settings: Settings) -> Engine:
        if problem := settings.find_engine_problem(name):
            raise ModelUnavailableError("project.engine_unusable", "takeroom.toml: {cause}", cause=problem)
        return self._get_or_start_engine(name, settings)

    def load_engine_capabilities(self) -> None:
        """Start each engine that is in use and has not declared its capabilities."""
        settings = self._project.settings
        if undeclared_names := {name for name, config in settings.engines.items() if config.can is None}:
            with self._project.ledger.read() as session:
                used_names = {recipes.get_engine_name(speaker, settings) for speaker in speakers.list_speakers(session)}
            for name in undeclared_names & used_names:
                self.get_engine(name, settings)

    def format_devices(self) -> str | None:
        """Return the devices that the loaded models use. It is called from the lease thread."""
        engines = list(self._engines.items())
        engine_devices = {name: engine.device for name, engine in engines if isinstance(engine, LocalEngine)}
        return format_devices(self.device, engine_devices)

    def close(self) -> None:
        while self._engines:
            name, engine = self._engines.popitem()
            self._entries.pop(name, None)
            engine.close()

    def _get_or_load(self, key: _CacheKey, config: object, specs: Sequence[ModelSpec], load: Callable[..., T]) -> T:
        """`load` gets one source per spec, at its pinned revision."""
        config, pins = (config, specs), model_revisions.get_pins(self._project, specs)
        if key not in self._entries or (self._entries[key].config, self._entries[key].revisions) != (config, pins):
            self._entries.pop(key, None)  # Free the old model before the new one is loaded.
            with _convert_load_errors(key, specs):
                model, revisions = model_revisions.load_pinned_model(self._project, specs, load)
            self._entries[key] = _CacheEntry(model, config, revisions)
        return cast(T, self._entries[key].model)

    def _get_or_start_engine(self, name: str, settings: Settings) -> Engine:
        def start_engine(pinned_source: str | None = None) -> Engine:
            self._on_activity(
                Message(
                    "project.starting_engine",
                    "Starting the engine {name}; the first time, its model may be downloaded",
                    name=name,
                )
            )
            if name in self._engines:
                self._engines.pop(name).close()
            pinned_config = config.model_copy(update={"model": pinned_source}) if pinned_source else config
            self._engines[name] = pinned_config.load_engine(name, self._project.directory, settings.device)
            return self._engines[name]

        config = settings.engines[name]
        # Checked at each use, so that a revocation applies to a running worker.
        trust.require_permissions(self._project, trust.list_engine_permissions(config))
        specs = [model_revisions.get_kokoro_spec(config)] if isinstance(config, KokoroSettings) else []
        load_config = config.model_dump(exclude={"can", "options", "emotions"}), settings.device
        engine = self._get_or_load(name, load_config, specs, start_engine)
        # A command engine declares its capabilities at start-up. Other processes read them from the ledger.
        if (capabilities := getattr(engine, "declared_capabilities", config.can)) and capabilities != config.can:
            self._project.settings_store.save_declaration(name, capabilities)
        return engine

    def _report_warning(self, warning: ModelMessage) -> None:
        self._on_warning(to_message(warning))


@contextmanager
def _convert_load_errors(key: _CacheKey, specs: Sequence[ModelSpec]) -> Iterator[None]:
    """Convert any error to one that pauses the worker and does not count against a take."""
    try:
        yield
    except (EngineUnavailableError, LedgerError, TakeroomError, trust.UntrustedError):
        raise
    except Exception as error:
        message = ModelMessage(
            "project.model_load_failed",
            "Could not load {model}: {cause}",
            model=_describe_model(key, specs),
            cause=to_message(summarise_error(error)),
        )
        if is_out_of_memory(error):
            transient_error = EngineUnavailableError.from_message(message)
            transient_error.has_responded = True
            raise transient_error from error
        if specs:
            digests.clear_digest_cache()
        if isinstance(error, ModelUnavailableError):
            raise
        raise ModelUnavailableError.from_message(message) from error


def _describe_model(key: _CacheKey, specs: Sequence[ModelSpec]) -> Message:
    match key:
        case _ModelKind.MEASUREMENT_PIPELINE:
            name = Message("project.measurement_models", "the measurement models")
        case _ModelKind.FEATURE_EXTRACTOR:
            name = Message("project.feature_extractor", "the feature extractor")
        case _ModelKind.SENTENCE_ENCODER:
            name = Message("project.sentence_encoder", "the sentence encoder")
        case _ModelKind.REFINER:
            name = Message("project.refiner", "the refiner")
        case _:
            name = Message("project.engine", "the engine {name}", name=key)
    sources = list(dict.fromkeys(spec.name for spec in specs))
    return Message("project.model_with_sources", "{name} ({sources})", name=name, sources=sources) if sources else name
