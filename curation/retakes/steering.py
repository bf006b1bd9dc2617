"""Applies a retake's direction to its engine request."""

import zlib
from dataclasses import replace

from curation.project import recipes
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.rules.directions import descriptions, impressions
from curation.rules.directions.impressions import AxisValues
from db.tables import Take
from models.engines import Engine, Reference, Request, SteerableEngine


def build_parent_reference(project: Project, parent: Take) -> Reference:
    assert parent.clip, "only takes with audio are directed"
    has_current_engine = parent.engine in (None, recipes.get_engine_name(parent.line.speaker, project.settings))
    latent = parent.latent if has_current_engine else None
    return Reference(project.get_clip_path(parent.clip), parent.text or parent.line.text, True, latent)


def apply_direction(
    project: Project, models: ModelCache, engine: Engine, request: Request, take: Take, parent: Take
) -> Request:
    """Return `request` unchanged for an engine that can be neither steered nor instructed: only the seed differs."""
    settings, direction, requested_change = project.settings, str(take.direction), take.requested_change or {}
    if isinstance(engine, SteerableEngine):
        request = replace(request, reference=build_parent_reference(project, parent))
        refiner_text = _choose_refiner_text(direction, requested_change)
        shift = models.get_refiner().sample_shift(
            engine.embed_reference(request),
            models.get_sentence_encoder(settings).embed_texts([refiner_text])[0],
            impressions.to_vector(requested_change),
            zlib.crc32(f"{take.seed} {take.text}".encode()),
        )
        return replace(request, shift=shift)
    if (capabilities := settings.engines[str(take.engine)].can) and capabilities.instructions:
        parent_instructions = str((parent.settings or {}).get("instructions", request.instructions) or "")
        return replace(request, instructions=" ".join(filter(None, [parent_instructions, direction])))
    return request


def _choose_refiner_text(direction: str, requested_change: AxisValues) -> str:
    """The refiner was never trained on phrases such as "pitch unchanged", so those are removed from its input."""
    changes = descriptions.describe_changes(requested_change)
    has_held_axis = len(changes) < len(requested_change)
    return " and ".join(map(str, changes)) if changes and has_held_axis else direction
