"""Applies the rules to one take, with the text readings and the predictors that they need. No ledger, and no torch."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from curation.rules import gate
from curation.rules.emotion_match import EmotionClassifier, find_other_emotion
from curation.rules.expression import compute_gain, discount_gain, to_probability
from curation.rules.features import AcousticFeatures, MeasuredTake
from curation.rules.flags.damage import detect_damage
from curation.rules.flags.emotion import compute_neutrality, detect_flat, detect_off_emotion
from curation.rules.flags.registry import Flag
from curation.rules.flags.shared import mark_shared_faults
from curation.rules.flags.silence import detect_silence
from curation.rules.flags.sound import detect_sound_faults, remove_explained_artefact
from curation.rules.flags.voice import compute_voice_outlier_scores, detect_voice_change
from curation.rules.flags.warnings import detect_warnings
from curation.rules.speaker_stats import Baseline, SpeakerStats
from curation.rules.transcript_diff import Match, compare_transcript
from curation.scoring.readers import get_reader
from curation.scoring.text_alignment import convert_to_spoken_texts, diff_transcript
from models.measure.delivery import CLASSIFIED_FAMILIES, DeliveryProjector, TensorName
from models.measure.predictors import Predictors
from models.text import list_readings


class BaselineComparison(NamedTuple):
    cosine: float
    expression: float  # By the `ranking` setting.
    flat_flag: Flag | None
    neutrality_score: float


def compute_match(
    script: str, reading: str | None, transcript: str, features: AcousticFeatures, language: str
) -> Match:
    """`reading` is the user's own reading of `script`, if there is one."""
    script_text, transcript_text = _add_readings(script, reading, transcript, language)
    partial_readings = (
        convert_to_spoken_texts(script, reading, text, language)[1] if text else ""
        for text in (features.transcript_after_first_sound, features.transcript_before_last_sound)
    )
    match = compare_transcript(script_text, transcript_text, *partial_readings)
    return replace(match, diff=diff_transcript(script, reading, transcript, language, has_tail=match.tail > 0))


def compute_match_ratio(script: str, transcript: str, language: str) -> float:
    return gate.compute_match_ratio(*_add_readings(script, None, transcript, language))


def compute_tail(script: str, transcript: str, language: str) -> int:
    return gate.compute_tail(*_add_readings(script, None, transcript, language))


def has_matching_reading(expected: str, candidates: Iterable[str | None], language: str) -> bool:
    """Whether one of `candidates` has exactly the words of `expected`, in any spelling and punctuation.

    Only the most common reading of each text counts: a take of "1500" may not have said "one thousand five hundred".
    """

    def normalise_text(text: str) -> str:
        text = re.sub(r"(?<!\w)-(?=\d)", "\N{MINUS SIGN}", text)  # Otherwise a minus is removed as a dash.
        return gate.normalise_spoken_text(list_readings(text, language)[0])

    def normalise_with_notation(text: str) -> str:
        return normalise_text(get_reader(language).expand_text(text))

    texts = [candidate for candidate in candidates if candidate]
    # Notation depends on case and punctuation, so texts that differ only in those are compared without it.
    return expected in texts or any(
        normalise(text) == normalise(expected)
        for normalise in (normalise_text, normalise_with_notation)
        for text in texts
    )


def compute_pace(match: Match, features: AcousticFeatures) -> float:
    return match.syllable_count / features.speaking_seconds


def compute_flags(
    take: MeasuredTake, match: Match, stats: SpeakerStats, sibling_takes: Sequence[MeasuredTake] = ()
) -> list[Flag]:
    """Return the flags that need no baseline. `sibling_takes` are the other takes of the line.

    A silent take has no other flag, since its features are meaningless.
    """
    if silence_flag := detect_silence(take.features):
        return [silence_flag]
    expression_delta = _compute_expression_delta(take, stats)
    flags = [
        *detect_sound_faults(take.features, stats),
        *detect_damage(take, match, stats, sibling_takes, expression_delta),
        *detect_voice_change(take, stats.voice, expression_delta),
        *detect_off_emotion(take.emotion, find_other_emotion(take, stats.emotions, _load_emotion_classifier())),
        *detect_warnings(take, stats, sibling_takes),
    ]
    return remove_explained_artefact(mark_shared_faults(flags, take.features, stats))


def compute_voice_outlier_score(take: MeasuredTake, stats: SpeakerStats) -> float:
    """Return a score that exceeds 1 if `take` has a voice flag."""
    return max(compute_voice_outlier_scores(take, stats.voice, _compute_expression_delta(take, stats)))


def compare_with_baseline(
    take: MeasuredTake,
    stats: SpeakerStats,
    baseline: Baseline,
    ranking: str = "learned",
    line_pace: float = 0.0,
    flags: Sequence[Flag] = (),
) -> BaselineComparison:
    """`ranking` is the setting of that name. `line_pace` is the median pace of the line's takes, or 0 if unknown."""
    features, predictors = take.features, Predictors.load_bundled()
    cosine, neutral_log_odds = baseline.compute_cosine(features), predictors.neutral_log_odds
    log_odds = predictors.predict_expression_log_odds(
        features.expression_features - baseline.delivery.astype(np.float32)
    )
    gain = compute_gain(take, stats, baseline, log_odds - neutral_log_odds, line_pace)
    if ranking == "cosine":
        expression = 1 - cosine
    elif ranking == "prosody":
        expression = baseline.compute_prosody_distance(features)
    else:
        discounted_gain = discount_gain(gain, features, stats, flags)
        expression = to_probability(neutral_log_odds + discounted_gain)
    # The other rankings have no absolute scale for a threshold, and a discounted take is not thereby flat.
    neutrality_inputs = to_probability(neutral_log_odds + gain), cosine, baseline.band
    flat_flag = detect_flat(*neutrality_inputs, baseline.compute_pitch_delta(features))
    return BaselineComparison(cosine, expression, flat_flag, compute_neutrality(*neutrality_inputs))


@cache
def _load_emotion_classifier() -> EmotionClassifier:
    weights = DeliveryProjector.load_bundled().weights
    names = TensorName.FAMILY_MEANS, TensorName.CLASS_WEIGHT, TensorName.CLASS_BIAS
    return EmotionClassifier(CLASSIFIED_FAMILIES, *(weights[name] for name in names))


def _add_readings(
    script: str, reading: str | None, transcript: str, language: str
) -> tuple[gate.TextWithReading, gate.TextWithReading]:
    spoken_script, spoken_transcript = convert_to_spoken_texts(script, reading, transcript, language)
    return gate.TextWithReading(script, spoken_script), gate.TextWithReading(transcript, spoken_transcript)


def _compute_expression_delta(take: MeasuredTake, stats: SpeakerStats) -> float:
    """Return how much more expressive `take` is than the mean of the other takes of its emotion."""
    if not (emotion_stats := stats.get_emotion_stats(take, 1)):
        return 0.0
    difference, predictors = (
        take.features.expression_features - emotion_stats.compute_mean_delivery(take),
        Predictors.load_bundled(),
    )
    return predictors.predict_expression(difference) - predictors.predict_expression(np.zeros_like(difference))
