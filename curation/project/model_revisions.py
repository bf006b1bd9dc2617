"""Pins each model at the revision that a project first used, so that results of two revisions are never mixed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from curation.messages.message import Message, to_message
from curation.project.project import Project
from curation.project.settings import Settings
from db import jobs, model_revisions, speakers
from models import hub
from models.engines.kokoro.settings import KokoroSettings
from models.errors import ModelUnavailableError
from models.recogniser.names import get_whisper_source

T = TypeVar("T")
_NO_MEASUREMENT = ""  # The namespace of models that do not measure. Others use `Settings.measured_with`.


@dataclass(frozen=True)
class ModelSpec:
    namespace: str
    name: str  # A repository, or a directory as written in the settings, so that the project can be moved.
    filenames: tuple[str, ...]  # The files whose digests are a directory's revision.


def get_whisper_spec(settings: Settings, name: str) -> ModelSpec:
    from models.recogniser import weights

    return ModelSpec(settings.measured_with, get_whisper_source(name), weights.FILENAMES)


def list_feature_extractor_specs(settings: Settings) -> list[ModelSpec]:
    """List the feature encoder, and the voice model unless it is bundled."""
    from models.measure.speaker_embedding import HUB_MODELS

    specs = [get_whisper_spec(settings, settings.feature_encoder)]
    if encoder_class := HUB_MODELS.get(settings.voice_model):
        specs += [
            ModelSpec(
                settings.measured_with,
                settings.voice_model_source or encoder_class.DEFAULT_SOURCE,
                encoder_class.FILENAMES,
            )
        ]
    return specs


def list_measurement_specs(settings: Settings) -> list[ModelSpec]:
    return [get_whisper_spec(settings, settings.whisper), *list_feature_extractor_specs(settings)]


def get_sentence_encoder_spec(settings: Settings) -> ModelSpec:
    from models.refiner.sentence_encoder import FILENAMES

    return ModelSpec(_NO_MEASUREMENT, settings.sentence_encoder, FILENAMES)


def get_kokoro_spec(config: KokoroSettings) -> ModelSpec:
    return ModelSpec(_NO_MEASUREMENT, config.model, config.FILENAMES)


def get_pins(project: Project, specs: Sequence[ModelSpec]) -> list[str | None]:
    if not specs:
        return []
    with project.ledger.read() as session:
        return [model_revisions.get_pins(session, spec.namespace).get(spec.name) for spec in specs]


def load_pinned_model(project: Project, specs: Sequence[ModelSpec], load: Callable[..., T]) -> tuple[T, list[str]]:
    """Call `load` with one source per spec, and return its result and the revisions. A first use pins them."""
    sources, revisions = [project.resolve_model_source(spec.name) for spec in specs], []
    for spec, source, pin in zip(specs, sources, get_pins(project, specs), strict=True):
        is_pinned_commit = pin and hub.add_revision(source, pin) != source and not Path(source).is_dir()
        revisions.append(pin if pin and is_pinned_commit else hub.find_revision(source, spec.filenames))
        _require_pinned_revision(project, spec, revisions[-1], pin)
    try:
        model = load(*map(hub.add_revision, sources, revisions))
    except hub.RevisionUnavailableError as error:
        if not any(get_pins(project, specs)):
            raise
        raise ModelUnavailableError(
            "project.pinned_revision_unavailable",
            "{cause} {remedy}",
            cause=to_message(error),
            remedy=_describe_pin_update(project),
        ) from error
    if revisions != get_pins(project, specs):  # After loading, so that a model that fails to load is never pinned.
        _store_pins(project, specs, revisions)
    return model, revisions


def list_pins(project: Project) -> list[tuple[ModelSpec, str]]:
    """List the pinned revision of each model in the settings that has been used."""
    settings = project.settings
    specs = [*list_measurement_specs(settings), get_sentence_encoder_spec(settings)]
    specs += [get_kokoro_spec(config) for config in settings.engines.values() if isinstance(config, KokoroSettings)]
    specs = list(dict.fromkeys(specs))
    return [(spec, pin) for spec, pin in zip(specs, get_pins(project, specs), strict=True) if pin]


def update_pins(project: Project) -> tuple[list[str], bool]:
    """Pin the latest revisions. Return the names of the changed models, and whether all takes need measuring again."""
    changes = {
        spec: revision
        for spec, pin in list_pins(project)
        if (revision := hub.find_revision(project.resolve_model_source(spec.name), spec.filenames, latest=True)) != pin
    }
    for spec, revision in changes.items():  # Download before any measurement is deleted.
        hub.fetch_directory(hub.add_revision(project.resolve_model_source(spec.name), revision), spec.filenames)
    outdated_namespaces = {spec.namespace for spec in changes} - {_NO_MEASUREMENT}
    with project.ledger.write() as session:
        for spec, revision in changes.items():
            model_revisions.set_pin(session, spec.namespace, spec.name, revision)
        for measured_with in outdated_namespaces:
            model_revisions.delete_measurements(session, measured_with)
            speakers.invalidate_all_verdicts(session)
            jobs.enqueue_unmeasured_takes(session, measured_with)
    return [spec.name for spec in changes], bool(outdated_namespaces)


def _store_pins(project: Project, specs: Sequence[ModelSpec], revisions: Sequence[str]) -> None:
    with project.ledger.write() as session:
        for spec, revision in zip(specs, revisions, strict=True):
            stored_pin = model_revisions.get_pins(session, spec.namespace).get(spec.name)
            _require_pinned_revision(project, spec, revision, stored_pin)
            model_revisions.set_pin(session, spec.namespace, spec.name, revision)
        if (namespace := specs[0].namespace) != _NO_MEASUREMENT:  # Earlier measurements get the first pins.
            model_revisions.set_measurement_revisions(session, namespace, model_revisions.get_pins(session, namespace))


def _require_pinned_revision(project: Project, spec: ModelSpec, revision: str, pin: str | None) -> None:
    if pin not in (None, revision):
        raise ModelUnavailableError(
            "project.model_files_changed",
            'The files of the model "{model}" have changed since this project first used it. '
            "Restore the earlier files. {remedy}",
            model=spec.name,
            remedy=_describe_pin_update(project),
        )


def _describe_pin_update(project: Project) -> Message:
    return Message(
        "project.pin_update_hint",
        'To use the current revision instead, run `takeroom models "{directory}" --update`, '
        "which scores the takes again where needed.",
        directory=project.directory,
    )
