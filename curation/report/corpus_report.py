"""Statistics of the corpus as it would be exported, and the audit of the gate."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

import numpy as np

from curation.project.project import Project
from curation.project.settings import Settings
from curation.report.findings import describe_flat_trained_styles, find_corpus_style, list_findings
from curation.report.misread_words import list_misread_words
from curation.report.preference import build_preference_section
from curation.report.schema import (
    Outlier,
    OutlierMetric,
    Report,
    ReportBasis,
    SpeakerSection,
    StyleSummary,
    TrainedStyleComparison,
    TrainedVoiceComparison,
)
from curation.rules.bias_audit import GatedTake, audit_gate_bias
from curation.rules.corpus_stats import find_outliers, find_similar_styles
from curation.rules.emotions import needs_anchor
from curation.rules.flags.registry import FlagName
from curation.rules.spot_check_summary import DEFAULT_TARGET_PERCENTS
from curation.rules.word_check import WordFaultKind
from curation.scoring import stats_store, verdicts
from curation.scoring.shared_faults import list_speaker_faults
from curation.scoring.spot_check_results import summarise_spot_checks
from db import report as queries
from db.ledger import Session
from db.report import CorpusTake, StoredTrainedVoice
from db.speakers import list_speakers
from db.tables import Speaker
from models.measure.result import decode_vectors

T = TypeVar("T")

# By field of `CorpusTake`.
OUTLIER_METRICS_BY_FIELD = {
    "rough": OutlierMetric.ROUGHNESS,
    "room": OutlierMetric.ROOM,
    "noisy": OutlierMetric.NOISE,
    "pace": OutlierMetric.PACE,
}
_MIN_PACE_DEVIATION, _MIN_SCORE_DEVIATION = 0.4, 1.0
_MIN_RECURRING_SOUND_COUNT = 2
_MAX_VECTORS_PER_STYLE = 48  # Enough to estimate a style's centroid; vectors are slow to read.


@dataclass(frozen=True)
class SpeakerReport:
    """One speaker's section of the report, and the takes that it was computed from."""

    speaker_id: int
    section: SpeakerSection
    takes_by_emotion: dict[str, list[CorpusTake]]
    gated_takes: list[GatedTake]
    delivery_vectors: dict[str, dict[int, np.ndarray]]  # By emotion and take id, for a sample of the takes.


def build_report(project: Project, target_percent: float | None = None) -> Report:
    """Report on the approved takes or, if there are none, on the picks. `target_percent` is a fault rate to reach."""
    verdicts.update_outdated_verdicts(project)
    with project.ledger.read() as session:
        has_approvals = queries.has_approved_lines(session)
        target_percents = [target_percent] if target_percent else DEFAULT_TARGET_PERCENTS
        spot_check = summarise_spot_checks(session, project.settings.language, target_percents)
    sections = [report.section for report in build_speaker_reports(project, include_picks=not has_approvals)]
    return {
        "basis": ReportBasis.APPROVED_TAKES if has_approvals else ReportBasis.PICKS,
        "ranking": project.settings.ranking,
        "preference": build_preference_section(project)[0],
        "speakers": sections,
        "misread_words": list_misread_words(project),
        "spot_check": spot_check,
        "findings": list(map(str, list_findings(sections))),
    }


def build_speaker_reports(project: Project, include_picks: bool) -> list[SpeakerReport]:
    """Report on each speaker who has takes or a trained voice."""
    settings = project.settings
    with project.ledger.read() as session:
        speaker_ids = queries.get_speaker_ids_with_takes(session)
        return [
            _build_speaker_report(session, settings, speaker, include_picks)
            for speaker in list_speakers(session)
            if speaker.id in speaker_ids or queries.get_trained_voice(speaker)
        ]


def sample_evenly(items: Sequence[T], limit: int) -> Sequence[T]:
    """Return at most `limit` evenly spaced elements of `items`."""
    return items if len(items) <= limit else [items[index * len(items) // limit] for index in range(limit)]


def _build_speaker_report(session: Session, settings: Settings, speaker: Speaker, include_picks: bool) -> SpeakerReport:
    corpus_takes = queries.list_corpus_takes(session, speaker.id, include_picks)
    takes_by_emotion = defaultdict(list)
    for take in corpus_takes:
        takes_by_emotion[take.emotion].append(take)
    delivery_vectors = {
        emotion: _load_delivery_vectors(session, settings, takes) for emotion, takes in takes_by_emotion.items()
    }
    similar_styles = find_similar_styles(
        {emotion: list(vectors.values()) for emotion, vectors in delivery_vectors.items() if emotion}
    )
    gated_takes = list(map(GatedTake._make, queries.list_gated_takes(session, speaker.id)))
    extra_sound_take_ids = [take.id for take in corpus_takes if FlagName.EXTRA_SOUND in take.flag_names]
    inserted_sounds = queries.list_inserted_sounds(session, extra_sound_take_ids, WordFaultKind.EXTRA_WORDS)
    sound_counts = Counter(map(str.casefold, inserted_sounds))
    baseline = stats_store.get_baseline(speaker, settings)
    styles = [_summarise_style(emotion, takes) for emotion, takes in takes_by_emotion.items()]
    trained_voice = queries.get_trained_voice(speaker)
    section: SpeakerSection = {
        "speaker": speaker.name,
        "neutral_band": baseline.band if baseline else None,
        "has_baseline": baseline is not None,
        "shared_faults": [
            {"flag": fault.flag_name.value, "fraction": round(fault.fraction, 2), "accepted_by": fault.accepted_by}
            for fault in list_speaker_faults(session, [speaker], settings.measured_with)
        ],
        "emotions": styles,
        "too_alike": [
            {"emotions": [first, second], "distance": distance} for first, second, distance in similar_styles
        ],
        "added_sounds": {
            sound: count for sound, count in sound_counts.most_common() if count >= _MIN_RECURRING_SOUND_COUNT
        },
        "bias_audit": audit_gate_bias(gated_takes),
        "trained": _compare_trained_voice(trained_voice, styles) if trained_voice else None,
    }
    return SpeakerReport(speaker.id, section, takes_by_emotion, gated_takes, delivery_vectors)


def _load_delivery_vectors(session: Session, settings: Settings, takes: Sequence[CorpusTake]) -> dict[int, np.ndarray]:
    take_ids = [take.id for take in sample_evenly(takes, _MAX_VECTORS_PER_STYLE)]
    encoded_vectors = queries.get_encoded_vectors(session, take_ids, settings.measured_with)
    return {take_id: decode_vectors(data)["delivery"] for take_id, data in encoded_vectors.items()}


def _summarise_style(emotion: str, takes: Sequence[CorpusTake]) -> StyleSummary:
    columns = dict(zip(CorpusTake._fields, zip(*takes, strict=True), strict=True))
    outliers: list[Outlier] = []
    for field, metric in OUTLIER_METRICS_BY_FIELD.items():
        values = {
            take_id: value for take_id, value in zip(columns["id"], columns[field], strict=True) if value is not None
        }
        is_pace = metric is OutlierMetric.PACE
        min_deviation = _MIN_PACE_DEVIATION if is_pace else _MIN_SCORE_DEVIATION
        outliers += [
            {"take": take_id, "in": metric, "deviations": z_score}
            for take_id, z_score in find_outliers(values, min_deviation, two_sided=is_pace)
        ]
    flat_results = [is_flat for is_flat in columns["flat"] if is_flat is not None]
    return {
        "emotion": emotion or None,
        "takes": len(takes),
        "minutes": sum(columns["seconds"]) / 60,
        "cosine": _compute_mean(columns["cosine"]),
        "expression": _compute_mean(columns["expression"]),
        "syllables_per_second": _compute_mean(columns["pace"]),
        "flat": needs_anchor(emotion) and 2 * sum(flat_results) > len(flat_results),
        "flags": dict(Counter(" ".join(columns["flag_names"]).split())),
        "outliers": sorted(outliers, key=lambda outlier: -abs(outlier["deviations"])),
    }


def _compare_trained_voice(voice: StoredTrainedVoice, corpus_styles: Sequence[StyleSummary]) -> TrainedVoiceComparison:
    comparisons: list[TrainedStyleComparison] = []
    for style in voice["styles"]:
        corpus_style = find_corpus_style(style["style"], corpus_styles)
        comparisons.append(
            {
                **style,
                "corpus_cosine": corpus_style["cosine"] if corpus_style else None,
                "corpus_expression": corpus_style["expression"] if corpus_style else None,
            }
        )
    return {
        "source": voice["source"],
        "at": voice["at"],
        "neutral": voice["neutral"],
        "band": voice["band"],
        "styles": comparisons,
        "findings": list(map(str, describe_flat_trained_styles(voice["styles"], corpus_styles))),
    }


def _compute_mean(values: Iterable[float | None]) -> float | None:
    numbers = [value for value in values if value is not None]
    return fmean(numbers) if numbers else None
