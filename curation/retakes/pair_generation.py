"""Generates and measures pairs, one at a time, while a worker has no take to process."""

import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curation.errors import TakeroomError
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.retakes import annotation
from curation.retakes.directions import load_phrase_banks
from curation.retakes.pair_records import encode_comparison, encode_recipe
from curation.rules.directions.impressions import convert_to_units
from curation.rules.directions.pairs import VARIANT_COUNT, Band, compare_pair, draw_pair_recipe
from curation.rules.features import AcousticFeatures
from db import jobs, metadata, pairs
from db.tables import Pair
from models.audio import Audio, load_audio
from models.engines import Reference, Request, Speech

MAX_PAIRS = 200_000
_CALIBRATION_VOICES = "af_heart af_bella af_sarah af_nova bf_alice am_adam am_eric am_liam am_michael bm_lewis"
_CALIBRATION_TEXT = "Leave the keys on the table."


class _FirstReading(NamedTuple):
    request: Request
    speech: Speech
    features: AcousticFeatures


def schedule_pairs(project: Project, count: int) -> None:
    """Add pseudo pairs until there are `count`, and requeue those that failed or still need directions."""
    if not 1 <= count <= MAX_PAIRS:
        raise TakeroomError(
            "retake.invalid_pair_count", "Ask for 1 to {limit:,} pairs, not {count}.", limit=MAX_PAIRS, count=count
        )
    with project.ledger.write() as session:
        existing_pairs, band = (
            pairs.list_pairs(session),
            annotation.get_similarity_band(session, settings := project.settings),
        )
        incomplete_pairs = (
            pair
            for pair in existing_pairs
            if pair.error or (band and annotation.needs_directions(pair, band, settings))
        )
        jobs.requeue_pairs(session, [pair.id for pair in incomplete_pairs if not pair.pending])
        missing_numbers = sorted(set(range(count)) - {pair.number for pair in existing_pairs})
        pairs.insert_pairs(session, [{"number": number} for number in missing_numbers])


class PairGenerator:
    def __init__(self, project: Project, models: ModelCache) -> None:
        self._project, self._models = project, models
        self._first_reading: _FirstReading | None = None
        self.cached_pair_numbers: range | None = None  # Of the pairs that share `_first_reading`.

    def complete_pair(self, pair: Pair) -> None:
        """The audio is committed before any direction is requested, so that an LLM's outage loses nothing."""
        if pair.comparison is None:
            pair = self._measure_pair(pair) if pair.number is None else self._generate_pair(pair.id, pair.number)
        settings = self._project.settings
        if pair.number is not None and annotation.needs_directions(pair, self._get_similarity_band(), settings):
            directions = annotation.generate_directions(self._project, pair, settings, self._models)
            with self._project.ledger.write() as session:
                session.get_one(Pair, pair.id).directions = directions

    def _generate_pair(self, pair_id: int, number: int) -> Pair:
        from models.engines.kokoro.voices import load_bundled_voices

        sentences = {language: bank["sentences"] for language, bank in load_phrase_banks().items()}
        recipe, group_index = draw_pair_recipe(number, [*load_bundled_voices()], sentences), number // VARIANT_COUNT
        engine, engine_settings = self._models.get_steerable_engine(self._project.settings)
        options = engine_settings.get_emotion_options(recipe.emotion, recipe.emotion)
        request = Request(recipe.text, recipe.language, recipe.emotion, 1 + group_index, options, recipe.voice)
        if not self._first_reading or self._first_reading.request != request:
            speech = engine.synthesise_speech(request)
            self._first_reading = _FirstReading(request, speech, self._extract_features(speech.audio))
            self.cached_pair_numbers = range(group_index * VARIANT_COUNT, (group_index + 1) * VARIANT_COUNT)
        _, first_speech, first_features = self._first_reading
        shift = engine.compute_shift(convert_to_units(recipe.controls), seed=number)
        request = replace(request, reference=Reference(Path(), recipe.text, True, first_speech.latent), shift=shift)
        second_speech = engine.synthesise_speech(request)
        clips = [self._project.store_audio(speech.audio.to_wav()) for speech in (first_speech, second_speech)]
        embedding = engine.embed_reference(request)
        comparison = compare_pair(first_features, self._extract_features(second_speech.audio))
        with self._project.ledger.write() as session:
            self._project.add_clips(session, clips)
            pair = session.get_one(Pair, pair_id)
            pair.before_digest, pair.after_digest = clips[0].digest, clips[1].digest
            pair.recipe, pair.comparison = encode_recipe(recipe), encode_comparison(comparison)
            pair.embedding, pair.shift = (vector.astype(float).round(4).tolist() for vector in (embedding, shift))
        return pair

    def _measure_pair(self, pair: Pair) -> Pair:
        clips = [load_audio(self._project.get_clip_path(clip)) for clip in (pair.before, pair.after) if clip]
        comparison = compare_pair(*map(self._extract_features, clips))
        with self._project.ledger.write() as session:
            pair = session.get_one(Pair, pair.id)
            pair.comparison = encode_comparison(comparison)
        return pair

    def _get_similarity_band(self) -> Band:
        settings = self._project.settings
        with self._project.ledger.read() as session:
            if band := annotation.get_similarity_band(session, settings):
                return band
        band = self._calibrate_similarity_band()
        with self._project.ledger.write() as session:
            metadata.set_value(session, annotation.get_similarity_band_key(settings), json.dumps(band))
        return band

    def _calibrate_similarity_band(self) -> Band:
        """From the 90th percentile of other voices of the same sex, to the median of readings with no change."""
        engine, _ = self._models.get_steerable_engine(self._project.settings)
        features, same_voice_similarities = {}, []
        for seed, voice in enumerate(_CALIBRATION_VOICES.split()):
            speech = engine.synthesise_speech(request := Request(_CALIBRATION_TEXT, "en", "neutral", 1, {}, voice))
            features[voice] = self._extract_features(speech.audio)
            reference, shift = Reference(Path(), None, True, speech.latent), engine.compute_shift({}, seed)
            repetition = engine.synthesise_speech(replace(request, reference=reference, shift=shift))
            same_voice_similarities.append(
                features[voice].compute_voice_similarity(self._extract_features(repetition.audio))
            )
        other_voice_similarities = [
            features[first].compute_voice_similarity(features[second])
            for first, second in combinations(features, 2)
            if first[1] == second[1]  # The second letter of a voice's name is its sex.
        ]
        low, high = np.percentile(other_voice_similarities, 90), np.median(same_voice_similarities)
        return round(float(low), 3), round(float(high), 3)

    def _extract_features(self, clip: Audio) -> AcousticFeatures:
        result = self._models.get_feature_extractor(self._project.settings).extract_features(clip)
        return AcousticFeatures.from_measurement(result.features, result.vectors)
