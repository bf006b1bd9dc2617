"""Trains the refiner on a project's triplets."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from curation.errors import TakeroomError
from curation.formats.atomic_io import write_file_atomically
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.retakes.directions import interpret_direction
from curation.retakes.triplets import Triplet, TripletKind, list_triplets
from curation.rules.directions.impressions import convert_to_units, to_vector
from models.engines import Request
from models.refiner.flow import BUNDLED_REFINER_PATH, Refiner
from models.refiner.training import TrainingExamples, fit_refiner

_MIN_TRIPLETS_FROM_SCRATCH = 500
# Recorded triplets are few and follow their directions better, so they are oversampled.
_RECORDED_FRACTION, _MAX_SAMPLING_WEIGHT = 0.25, 20


def train_refiner(
    project: Project,
    kinds: Sequence[TripletKind],
    from_scratch: bool,
    output_path: Path,
    track_progress: Callable[[Sequence[int]], Iterable[int]],
) -> int:
    """Fine-tune the bundled weights, unless `from_scratch`. Return the number of triplets."""
    if not (triplets := [triplet for triplet in list_triplets(project, kinds) if triplet.comparison]):
        raise TakeroomError(
            "retake.nothing_to_train_on",
            "There are no {kinds} triplets. `takeroom triplets` makes pseudo ones; "
            "recorded ones are approved retakes, or come from `takeroom import-pairs`.",
            kinds="/".join(kinds),
        )
    if from_scratch and len(triplets) < _MIN_TRIPLETS_FROM_SCRATCH:
        raise TakeroomError(
            "retake.too_few_triplets",
            "A fresh refiner needs {minimum} triplets, and there are {count}.",
            minimum=_MIN_TRIPLETS_FROM_SCRATCH,
            count=len(triplets),
        )
    examples = build_training_examples(project, ModelCache(project), triplets)
    initial_refiner = None if from_scratch else Refiner.from_file(BUNDLED_REFINER_PATH)
    write_file_atomically(output_path, fit_refiner(examples, initial_refiner, track_progress=track_progress).to_bytes())
    return len(triplets)


def build_training_examples(project: Project, models: ModelCache, triplets: Sequence[Triplet]) -> TrainingExamples:
    """Kokoro has no encoder, so a pair from elsewhere counts as its default voice with the measured change."""
    settings, embeddings, shifts = project.settings, [], []
    for triplet in triplets:
        embedding, shift = triplet.embedding, triplet.shift
        if embedding is None or shift is None:
            assert triplet.comparison, "only measured triplets are trained on"
            engine, language = models.get_steerable_engine(settings)[0], "ja" if triplet.language == "ja" else "en"
            embedding = engine.embed_reference(triplet.parent_request or Request("", language, "", None, {})).tolist()
            shift = shift or engine.compute_shift(convert_to_units(triplet.comparison.change)).tolist()
        embeddings.append(embedding)
        shifts.append(shift)
    requested_changes = [to_vector(interpret_direction(triplet.direction, models, settings)) for triplet in triplets]
    is_recorded = np.array([triplet.kind == TripletKind.RECORDED for triplet in triplets])
    recorded_weight = np.clip(_RECORDED_FRACTION * len(triplets) / max(1, is_recorded.sum()), 1, _MAX_SAMPLING_WEIGHT)
    texts = models.get_sentence_encoder(settings).embed_texts([triplet.direction for triplet in triplets])
    weights = np.where(is_recorded, recorded_weight, 1)
    return TrainingExamples(np.array(embeddings), texts, np.array(requested_changes), np.array(shifts), weights)
