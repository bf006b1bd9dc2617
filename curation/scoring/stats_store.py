"""Encodes and decodes the stored forms of measurements, speaker statistics and baselines."""

from collections.abc import Mapping

import numpy as np

from curation.project.settings import Settings
from curation.rules.centroid import Centroid
from curation.rules.emotion_stats import EmotionStats
from curation.rules.features import AcousticFeatures
from curation.rules.speaker_stats import Baseline, GroupStats, Medians, SpeakerStats
from curation.rules.voice_stats import VoiceStats
from curation.scoring.snapshot import SampledBaseline, SampledStats, StoredMeasurement
from db.records import (
    BaselineRecord,
    CentroidRecord,
    EmotionStatsRecord,
    GroupStatsRecord,
    SpeakerStatsRecord,
    VoiceStatsRecord,
)
from db.tables import Measurement, Speaker


def decode_features(measurement: Measurement) -> AcousticFeatures:
    return StoredMeasurement(measurement.transcript, measurement.features, measurement.vectors).decode_features()


def get_baseline(speaker: Speaker, settings: Settings) -> Baseline | None:
    return decode_baseline(speaker, settings.measured_with).baseline


def encode_stats(sampled: SampledStats, measured_with: str) -> dict[str, SpeakerStatsRecord]:
    """Return the value of the column `speakers.usual`."""
    stats = sampled.stats
    record: SpeakerStatsRecord = {
        "overall": _encode_group(stats.overall) if stats.overall else None,
        "by_emotion": {emotion: _encode_group(group) for emotion, group in stats.by_emotion.items()},
        "emotions": _encode_emotions(stats.emotions),
        "voice": _encode_voice(stats.voice) if stats.voice else None,
        "fault_deciles": stats.fault_deciles,
        "last_digests": dict(sampled.last_digests),
    }
    return {measured_with: record}


def decode_stats(speaker: Speaker, measured_with: str) -> SampledStats:
    if not (record := (speaker.stats or {}).get(measured_with)):
        return SampledStats()
    stats = SpeakerStats(
        overall=_decode_group(record["overall"]) if record["overall"] else None,
        by_emotion={emotion: _decode_group(group) for emotion, group in record["by_emotion"].items()},
        emotions=_decode_emotions(record["emotions"]) if "emotions" in record else EmotionStats(),
        voice=_decode_voice(voice) if (voice := record.get("voice")) else None,
        fault_deciles=record.get("fault_deciles", {}),
    )
    return SampledStats(stats, record.get("last_digests", {}))


def encode_baseline(sampled: SampledBaseline, measured_with: str) -> dict[str, BaselineRecord] | None:
    """Return the value of the column `speakers.baseline`."""
    if (baseline := sampled.baseline) is None:
        return None
    record: BaselineRecord = {
        "style": baseline.style.tolist(),
        "delivery": baseline.delivery.tolist(),
        "prosody": baseline.prosody,
        "band": baseline.band,
        "emotion": None if baseline.emotion_vector is None else baseline.emotion_vector.tolist(),
        "take_ids": sorted(sampled.take_ids),
        "last_digest": sampled.last_digest,
    }
    return {measured_with: record}


def decode_baseline(speaker: Speaker, measured_with: str) -> SampledBaseline:
    if not (record := (speaker.baseline or {}).get(measured_with)):
        return SampledBaseline()
    baseline = Baseline(
        style=np.array(record["style"]),
        delivery=np.array(record["delivery"]),
        prosody=record["prosody"],
        band=record["band"],
        emotion_vector=np.array(vector) if (vector := record.get("emotion")) else None,
    )
    return SampledBaseline(baseline, frozenset(record.get("take_ids", ())), record.get("last_digest"))


def _encode_emotions(stats: EmotionStats) -> EmotionStatsRecord:
    return {
        "centroids": _encode_centroids(stats.centroids),
        "variance": stats.variance,
        "anchors": _encode_centroids(stats.anchors),
    }


def _decode_emotions(record: EmotionStatsRecord) -> EmotionStats:
    return EmotionStats(
        _decode_centroids(record["centroids"]), record["variance"], _decode_centroids(record["anchors"])
    )


def _encode_voice(stats: VoiceStats) -> VoiceStatsRecord:
    return {
        "overall": _encode_centroid(stats.overall),
        "by_emotion": _encode_centroids(stats.by_emotion),
        "distance": stats.distance,
        "half_distance": stats.half_distance,
        "seconds": stats.seconds,
    }


def _decode_voice(record: VoiceStatsRecord) -> VoiceStats:
    overall, by_emotion = _decode_centroid(record["overall"]), _decode_centroids(record["by_emotion"])
    return VoiceStats(overall, by_emotion, record["distance"], record["half_distance"], record["seconds"])


def _encode_centroids(centroids: Mapping[str, Centroid]) -> dict[str, CentroidRecord]:
    return {emotion: _encode_centroid(centroid) for emotion, centroid in centroids.items()}


def _decode_centroids(records: Mapping[str, CentroidRecord]) -> dict[str, Centroid]:
    return {emotion: _decode_centroid(record) for emotion, record in records.items()}


def _encode_centroid(centroid: Centroid) -> CentroidRecord:
    return {"take_ids": sorted(centroid.take_ids), "sum": centroid.vector_sum.tolist()}


def _decode_centroid(record: CentroidRecord) -> Centroid:
    return Centroid(frozenset(record["take_ids"]), np.array(record["sum"]))


def _encode_group(group: GroupStats) -> GroupStatsRecord:
    medians = group.medians
    return {
        "take_ids": sorted(group.take_ids),
        "medians": {
            "noisy": medians.noisy,
            "room": medians.room,
            "rough": medians.rough,
            "end_db": medians.end_db,
            "held_seconds": medians.held_seconds,
            "clipped_share": medians.clipped_fraction,
            "pitch_st": medians.pitch_st,
            "pace": medians.pace,
        },
        "delivery_sum": group.delivery_sum.tolist(),
    }


def _decode_group(record: GroupStatsRecord) -> GroupStats:
    medians = record["medians"]
    return GroupStats(
        take_ids=frozenset(record["take_ids"]),
        medians=Medians(
            noisy=medians["noisy"],
            room=medians["room"],
            rough=medians["rough"],
            end_db=medians["end_db"],
            held_seconds=medians["held_seconds"],
            clipped_fraction=medians["clipped_share"],
            pitch_st=medians["pitch_st"],
            pace=medians["pace"],
        ),
        delivery_sum=np.array(record["delivery_sum"]),
    )
