"""The flow against plain regression, few training voices against many, and what the refiner costs in time."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Annotated

import numpy as np
import torch
import typer

from benchmarks import praat
from benchmarks.common import print_table
from benchmarks.retakes import AUDIBLE, SENTENCES, list_assigned_phrasings, select_voice
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.retakes import directions
from curation.retakes.refiner_training import build_training_examples
from curation.retakes.triplets import TripletKind, list_triplets
from curation.rules.directions import impressions
from curation.rules.features import AcousticFeatures
from models.audio import Audio, Samples
from models.engines import Reference, Request
from models.refiner.flow import Refiner
from models.refiner.training import TrainingExamples, fit_refiner

Sampler = Callable[[Samples, Samples, list[float], int], Samples]
_SUBSET_VOICE_COUNT = 8


def main(directory: Annotated[Path, typer.Argument(help="A project in which `takeroom triplets` has run.")]) -> None:
    with Project(directory) as project:
        models, triplets = ModelCache(project), list_triplets(project, [TripletKind.PSEUDO])
        examples, voices = (
            build_training_examples(project, models, triplets),
            [*dict.fromkeys(triplet.voice for triplet in triplets)],
        )
        is_in_subset = np.array([triplet.voice in voices[:_SUBSET_VOICE_COUNT] for triplet in triplets])
        flow = fit_refiner(examples)
        samplers: dict[str, Sampler] = {
            f"The flow, {len(voices)} voices": flow.sample_shift,
            "Plain regression": partial(_predict_by_regression, fit_refiner(examples, use_regression=True)),
            f"The flow, {_SUBSET_VOICE_COUNT} voices": fit_refiner(
                TrainingExamples(*(rows[is_in_subset] for rows in vars(examples).values()))
            ).sample_shift,
            "The flow, given the sentence embedding alone": lambda embedding, text, requested_change, seed: (
                flow.sample_shift(embedding, text, [0] * len(requested_change), seed)
            ),
        }
        headings = [
            "Refiner",
            "Right way",
            "Audibly",
            "Fit",
            "Variety, steps",
            "Voice similarity",
            "Time, of synthesis",
        ]
        print_table(
            headings, ([name, *_evaluate_sampler(project, models, sampler)] for name, sampler in samplers.items())
        )


@torch.inference_mode()
def _predict_by_regression(
    refiner: Refiner, embedding: Samples, text: Samples, requested_change: list[float], _: int
) -> Samples:
    inputs = (
        torch.tensor(np.array(values), dtype=torch.float32)[None] for values in (embedding, text, requested_change)
    )
    return (
        refiner(torch.zeros(1, len(refiner.shift_components)), torch.zeros(1, 1), *inputs) @ refiner.shift_components
    )[0].numpy()


def _evaluate_sampler(project: Project, models: ModelCache, sampler: Sampler) -> Sequence[str]:
    """Draw two samples for each pitch or pace direction that is understood, on half of the parents."""
    settings, audible_steps, fits, distances, similarities, time_ratios = project.settings, [], [], [], [], []
    engine, encoder = models.get_steerable_engine(settings)[0], models.get_sentence_encoder(settings)

    def extract_features(clip: Audio) -> AcousticFeatures:
        result = models.get_feature_extractor(settings).extract_features(clip)
        return AcousticFeatures.from_measurement(result.features, result.vectors)

    for request, parent_directions in _list_parents():
        parent = engine.synthesise_speech(request)
        request = replace(request, reference=Reference(Path(), request.text, True, parent.latent))
        before, parent_prosody = extract_features(parent.audio), praat.measure_prosody(parent.audio)
        for number, (direction, axis, sign) in enumerate(parent_directions):
            changes = []
            for seed in (1, 2) if directions.interpret_direction(direction, models, settings) else ():
                started, requested_change = (
                    time.perf_counter(),
                    directions.interpret_direction(direction, models, settings),
                )
                shift = sampler(
                    engine.embed_reference(request),
                    encoder.embed_texts([direction])[0],
                    impressions.to_vector(requested_change),
                    seed + 2 * number,
                )
                refined, clip = time.perf_counter(), engine.synthesise_speech(replace(request, shift=shift)).audio
                time_ratios.append((refined - started) / (time.perf_counter() - refined))
                changes.append(impressions.compute_change(before, after := extract_features(clip)))
                audible_steps.append(sign * (praat.measure_prosody(clip)[axis] - parent_prosody[axis]) / AUDIBLE[axis])
                fits.append(impressions.compute_fit(changes[-1], requested_change))
                similarities.append(before.compute_voice_similarity(after))
            distances += (
                [impressions.compute_magnitude({name: changes[0][name] - changes[1][name] for name in changes[0]})]
                if changes
                else []
            )
    fractions = (f"{fmean(steps >= threshold for steps in audible_steps):.0%}" for threshold in (1e-9, 1))
    return [
        *fractions,
        *(f"{fmean(values):.2f}" for values in (fits, distances, similarities)),
        f"{median(time_ratios):.1%}",
    ]


def _list_parents() -> Iterator[tuple[Request, list[tuple[str, str, int]]]]:
    for language, sentences in SENTENCES.items():
        for number in (0, 1):
            parent_directions = [
                (phrasing.direction, *next(iter(phrasing.signs.items())))
                for parent_index, phrasing in list_assigned_phrasings(language)
                if parent_index == number
            ]
            request = Request(
                sentences[number], language, "neutral", 1, {"variation": 0.5}, select_voice(language, number)
            )
            yield request, [direction for direction in parent_directions if direction[1] != "emotional"]


if __name__ == "__main__":
    typer.run(main)
