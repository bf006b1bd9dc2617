"""Trims, normalises and resamples a take's audio for export."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple, Self

import numpy as np

from curation.errors import TakeroomError
from curation.formats.parallel import map_in_threads
from curation.formats.writers.corpus_format import Utterance
from curation.messages.message import Message
from curation.rules.clip_names import format_clip_name
from curation.rules.emotions import NEUTRAL
from curation.rules.sanitizing import FIELD_SUBJECTS, sanitize_text
from db.exports import ApprovedTake
from models import audio
from models.audio import Audio
from models.errors import BadAudioError
from models.measure import contour

Span = tuple[float, float]  # Start and end, in seconds.

# Retained around the speech, since a breath or a fading consonant is too quiet to be detected as speech.
LEADING_MARGIN_SECONDS, TRAILING_MARGIN_SECONDS = 0.15, 0.3
_FADE_SECONDS = 0.01
_MAX_PEAK_DB = -1.0
_MIN_REPORTED_ATTENUATION_DB = 0.05


@dataclass(frozen=True)
class ExportClip:
    take: ApprovedTake
    source_path: Path
    span: Span
    utterance: Utterance

    @classmethod
    def from_take(cls, take: ApprovedTake, source_path: Path, trim: bool) -> Self:
        span = (0.0, take.seconds)
        if trim:
            speech_span = take.speech_span or contour.find_speech_span(_load_verified_audio(take, source_path))
            span = add_margins(speech_span, take.seconds)
        return cls(take, source_path, span, _make_utterance(take, span[1] - span[0]))

    @property
    def seconds(self) -> float:
        return self.utterance.seconds

    def load_audio(self) -> Audio:
        return cut_audio(_load_verified_audio(self.take, self.source_path), self.span, self.take.seconds)


class _Levels(NamedTuple):
    loudness_lufs: float
    peak_db: float


def add_margins(speech_span: Span, duration: float) -> Span:
    return max(0, speech_span[0] - LEADING_MARGIN_SECONDS), min(duration, speech_span[1] + TRAILING_MARGIN_SECONDS)


def cut_audio(source: Audio, span: Span, duration: float) -> Audio:
    """Return `span` of `source`, with a fade at each edge that is cut. `span` was computed from `duration`."""
    start, end = span
    samples = source.samples[round(start * source.rate) : round(end * source.rate) if end < duration else None]
    fade = np.linspace(0, 1, min(len(samples), int(_FADE_SECONDS * source.rate)), dtype=np.float32)
    for is_cut, edge in ((start > 0, samples), (end < duration, samples[::-1])):
        edge[: len(fade)] *= fade if is_cut else 1
    return Audio(samples, source.rate)


def encode_wav(source: Audio, sample_rate: int | None, gain_db: float) -> bytes:
    return Audio(source.samples * np.float32(10 ** (gain_db / 20)), source.rate).to_wav(sample_rate)


def render_wav(clip: ExportClip, sample_rate: int | None, gain_db: float) -> bytes:
    return encode_wav(clip.load_audio(), sample_rate, gain_db)


def compute_gains(clips: Mapping[str, ExportClip], target_lufs: float | None) -> tuple[dict[str, float], list[Message]]:
    """Return each clip's gain in dB, and notes.

    A speaker's neutral takes go to `target_lufs`, and every other emotion retains its median offset from neutral.
    """
    gains = dict.fromkeys(clips, 0.0)
    if target_lufs is None:
        return gains, []
    results = zip(clips, map_in_threads(_measure_levels, clips.values()), strict=True)
    levels = {path: clip_levels for path, clip_levels in results if clip_levels}
    paths_by_speaker: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in levels:
        paths_by_speaker[clips[path].take.speaker][clips[path].take.emotion].append(path)
    notes = []
    for speaker, paths_by_emotion in paths_by_speaker.items():
        median_lufs = {
            emotion: median(levels[path].loudness_lufs for path in paths) for emotion, paths in paths_by_emotion.items()
        }
        offset_db = target_lufs - median_lufs.get(NEUTRAL, median(median_lufs.values()))
        speaker_gains = {
            path: median_lufs[emotion] + offset_db - levels[path].loudness_lufs
            for emotion, paths in paths_by_emotion.items()
            for path in paths
        }
        # Attenuate all of the speaker's clips equally: limiting only the loudest would reduce the emotions' contrast.
        attenuation_db = max(0, *(levels[path].peak_db + gain - _MAX_PEAK_DB for path, gain in speaker_gains.items()))
        gains |= {path: round(gain - attenuation_db, 2) for path, gain in speaker_gains.items()}
        if attenuation_db > _MIN_REPORTED_ATTENUATION_DB:
            notes.append(
                Message(
                    "export.attenuated",
                    '"{speaker}" is {attenuation_db:.1f} dB under the target, so that nothing clips.',
                    speaker=speaker,
                    attenuation_db=attenuation_db,
                )
            )
    return gains, notes


def _make_utterance(take: ApprovedTake, seconds: float) -> Utterance:
    """Sanitise the texts again, since Takeroom 0.1.0 stored them unsanitised."""
    try:
        text = sanitize_text(take.text, FIELD_SUBJECTS["text"])
        reading = sanitize_text(take.reading or "", FIELD_SUBJECTS["reading"])
        speaker = sanitize_text(take.speaker, FIELD_SUBJECTS["speaker"])
        emotion = sanitize_text(take.emotion, FIELD_SUBJECTS["emotion"])
    except TakeroomError as error:
        raise TakeroomError(
            "export.invalid_text", "Line {line_id}: {cause}", line_id=take.line_id, cause=error
        ) from error
    name = format_clip_name(take.line_id, take.digest)
    return Utterance(name, take.line_id, text, reading or None, speaker, emotion, seconds)


def _load_verified_audio(take: ApprovedTake, path: Path) -> Audio:
    try:
        data = audio.read_audio_bytes(path)
        if hashlib.sha256(data).hexdigest() == take.digest:
            return audio.decode_stored_audio(data)
    except BadAudioError as error:
        raise TakeroomError(
            "export.unreadable_audio",
            "The audio of take {take_id}, {path}: {cause}",
            take_id=take.id,
            path=path,
            cause=error,
        ) from error
    raise TakeroomError(
        "export.altered_audio",
        "The audio of take {take_id}, {path}, was altered after it was stored. Run `takeroom check`.",
        take_id=take.id,
        path=path,
    )


def _measure_levels(clip: ExportClip) -> _Levels | None:
    """Return None for a silent clip."""
    import pyloudnorm

    source = clip.load_audio()
    # Repeat a short clip up to 1 s, since the meter rejects one that is shorter than its block.
    padded_samples = np.resize(source.samples, max(len(source.samples), source.rate))
    loudness_lufs = float(pyloudnorm.Meter(source.rate).integrated_loudness(padded_samples))
    if not np.isfinite(loudness_lufs):
        return None
    return _Levels(loudness_lufs, float(20 * np.log10(np.abs(source.samples).max())))
