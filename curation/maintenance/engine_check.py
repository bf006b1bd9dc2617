"""Tests whether an engine applies seeds, references and instructions, which some servers silently ignore."""

import hashlib
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TypedDict

import numpy as np

from curation.errors import TakeroomError
from curation.messages.message import Message, join_sentences
from curation.project import recipes
from curation.project.lookup import find_speaker
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.project.settings import NO_ENGINE, Settings
from curation.rules.emotions import NEUTRAL
from curation.scheduler import list_built_in_sentences
from curation.worker import generation
from db.ledger import Session
from db.lines import list_line_texts
from db.speakers import list_speakers
from db.tables import Line, Speaker
from models import audio
from models.audio import Audio
from models.engines import Engine, Reference, Request
from models.engines.settings import Capabilities
from models.measure import contour

_REFERENCE_SHIFT_SEMITONES, _MIN_OUTPUT_SHIFT_SEMITONES = 5, 1.5
_REFERENCE_MARGIN_SECONDS = 0.1  # From the engine's limits on a reference's duration.
# Tolerances for two outputs to count as the same, since a GPU is not bit-exact.
_MAX_LEVEL_DIFFERENCE_DB, _MAX_DURATION_DIFFERENCE_SECONDS = 0.3, 0.02
_COMPARED_RANGE_DB = 40
_MIN_SLOW_TO_FAST_RATIO = 1.15
_FAST_AND_SLOW_INSTRUCTIONS = {
    "ja": ("とても早口で、興奮して話す。", "とてもゆっくり、眠そうに話す。"),
    "en": ("Speak very fast, in great excitement.", "Speak very slowly and sleepily."),
}


class EngineFeature(StrEnum):
    SPEECH = "speech"
    SEED = "seed"
    REFERENCE = "reference"
    INSTRUCTIONS = "instructions"


@dataclass(frozen=True)
class EngineFinding:
    feature: EngineFeature
    works: bool | None  # None if the engine does not declare the feature, or the test is inconclusive.
    message: Message


class EngineFindingJson(TypedDict):
    """One line of `engine-test --json`."""

    about: str
    works: bool | None
    sentence: str  # In English.


def encode_finding(finding: EngineFinding) -> EngineFindingJson:
    return {"about": finding.feature.value, "works": finding.works, "sentence": str(finding.message)}


def check_engine(
    project: Project, models: ModelCache, engine_name: str | None, speaker_name: str | None
) -> Iterator[EngineFinding]:
    """Yield one finding for each `EngineFeature`. Nothing is stored in the project."""
    settings = project.settings
    with project.ledger.read() as session:
        engine_name, speaker = _select_engine_and_speaker(session, settings, engine_name, speaker_name)
        engine = models.get_engine(engine_name, settings)
        settings = project.read_current_settings()  # Loading the engine may have stored its capabilities.
        request = _build_test_request(project, session, settings, engine_name, speaker)
    capabilities = settings.engines[engine_name].can or Capabilities()

    start_time = time.perf_counter()
    speech = engine.synthesise_speech(request)
    timing = Message(
        "maintenance.engine_timing",
        "{audio_seconds:.1f} s of speech at {sample_rate:,} Hz took {elapsed_seconds:.1f} s.",
        audio_seconds=speech.audio.seconds,
        sample_rate=speech.audio.rate,
        elapsed_seconds=time.perf_counter() - start_time,
    )
    warnings = [Message("maintenance.engine_warning", "It warns: {warning}", warning=text) for text in speech.warnings]
    yield EngineFinding(EngineFeature.SPEECH, True, join_sentences([timing, *warnings]))
    is_deterministic = _is_same_audio(speech.audio, engine.synthesise_speech(request).audio)
    yield EngineFinding(EngineFeature.SEED, *_check_seed(engine, request, speech.audio, is_deterministic))
    yield EngineFinding(EngineFeature.REFERENCE, *_check_reference(engine, request, speech.audio, capabilities))
    yield EngineFinding(
        EngineFeature.INSTRUCTIONS, *_check_instructions(engine, request, is_deterministic, capabilities)
    )


def _select_engine_and_speaker(
    session: Session, settings: Settings, engine_name: str | None, speaker_name: str | None
) -> tuple[str, Speaker | None]:
    """The engine defaults to the speaker's, then to the project's. The speaker defaults to the engine's first."""
    speaker = find_speaker(session, speaker_name) if speaker_name else None
    engine_name = engine_name or (speaker and recipes.get_engine_name(speaker, settings)) or settings.engine
    if engine_name == NO_ENGINE:
        raise TakeroomError("maintenance.engine_required", "Name the engine to test. `takeroom engine DIR` lists them.")
    candidates = (
        candidate for candidate in list_speakers(session) if recipes.get_engine_name(candidate, settings) == engine_name
    )
    return engine_name, speaker or next(candidates, None)


def _build_test_request(
    project: Project, session: Session, settings: Settings, engine_name: str, speaker: Speaker | None
) -> Request:
    test_speaker = Speaker(name="default", engine=engine_name)  # Never added to `session`.
    texts = [*list_built_in_sentences(NEUTRAL, settings.language, set())]
    if speaker:
        test_speaker.name, test_speaker.voice = speaker.name, speaker.voice
        test_speaker.reference, test_speaker.reference_digest = speaker.reference, speaker.reference_digest
        test_speaker.reference_text = speaker.reference_text
        texts += [line.text for line in list_line_texts(session, [speaker.id])]
    if blocker := recipes.get_generation_blocker(test_speaker, settings):
        raise TakeroomError.from_message(blocker)
    if not texts:
        raise TakeroomError("maintenance.script_required", "Import a script first.")
    line = Line(text=texts[0], emotion=NEUTRAL, speaker=test_speaker)
    reference = generation.resolve_reference(project, test_speaker, None)
    return generation.build_request(settings, engine_name, line, 1, reference)


def _check_seed(
    engine: Engine, request: Request, first_output: Audio, is_deterministic: bool
) -> tuple[bool | None, Message]:
    if request.seed is None and is_deterministic:
        return None, Message(
            "maintenance.no_seed_deterministic", "It accepts no seed. Every take is the same, so set seeds = 1."
        )
    if request.seed is None:
        return None, Message(
            "maintenance.no_seed_random", "It accepts no seed. Takes differ, but cannot be made again."
        )
    if not is_deterministic:
        return False, Message("maintenance.seed_ignored", "One seed gave two different takes, so the seed is ignored.")
    if _is_same_audio(first_output, engine.synthesise_speech(replace(request, seed=2)).audio):
        return False, Message(
            "maintenance.seeds_identical", "Two seeds gave the same take, so more seeds would only give duplicates."
        )
    return True, Message("maintenance.seed_works", "The same seed gave the same take, and a new seed a different one.")


def _check_reference(
    engine: Engine, request: Request, first_output: Audio, capabilities: Capabilities
) -> tuple[bool | None, Message]:
    """Pitch-shift one clip up and down, which gives two references with the same text, and compare the outputs."""
    if not capabilities.reference:
        return None, Message("maintenance.no_reference", "It accepts no reference, so its emotions need no anchor.")
    reference = request.reference
    clip, text = (audio.load_audio(reference.path), reference.text) if reference else (first_output, request.text)
    pitches = []
    # Write inside the project's audio directory, which a server that reads references by path can access.
    parent_directory = reference.path.parents[1] if reference else None
    # On Windows the cleanup fails if the server still has a file open.
    with tempfile.TemporaryDirectory(dir=parent_directory, prefix="test-", ignore_cleanup_errors=True) as directory:
        Path(directory).chmod(0o755)
        for semitones in (_REFERENCE_SHIFT_SEMITONES / 2, -_REFERENCE_SHIFT_SEMITONES / 2):
            data = _shift_pitch(clip, semitones, *capabilities.reference_seconds).to_wav()
            (path := Path(directory, f"{hashlib.sha256(data).hexdigest()}.wav")).write_bytes(data)
            output = engine.synthesise_speech(replace(request, reference=Reference(path, text, is_anchor=False))).audio
            pitches.append(contour.summarise_pitch(contour.compute_contour(output.model_samples).pitch_hz))
    high_pitch, low_pitch = pitches
    if high_pitch is None or low_pitch is None:
        return None, Message("maintenance.no_pitch", "Its takes have no pitch to measure.")
    output_shift = high_pitch.median_st - low_pitch.median_st
    shifts = {"reference_shift": _REFERENCE_SHIFT_SEMITONES, "output_shift": output_shift}
    if output_shift >= _MIN_OUTPUT_SHIFT_SEMITONES:
        return True, Message(
            "maintenance.reference_works",
            "A reference {reference_shift} semitones higher moved the voice by {output_shift:+.1f}.",
            **shifts,
        )
    return False, Message(
        "maintenance.reference_ignored",
        "A reference {reference_shift} semitones higher moved the voice by {output_shift:+.1f}, so it is ignored, and "
        "anchors would do nothing.",
        **shifts,
    )


def _check_instructions(
    engine: Engine, request: Request, is_deterministic: bool, capabilities: Capabilities
) -> tuple[bool | None, Message]:
    if not capabilities.instructions:
        return None, Message("maintenance.no_instructions", "It accepts no instructions.")
    instructions = _FAST_AND_SLOW_INSTRUCTIONS.get(request.language, _FAST_AND_SLOW_INSTRUCTIONS["en"])
    fast, slow = (engine.synthesise_speech(replace(request, instructions=text)).audio for text in instructions)
    if (not _is_same_audio(fast, slow)) if is_deterministic else slow.seconds > _MIN_SLOW_TO_FAST_RATIO * fast.seconds:
        return True, Message(
            "maintenance.instructions_work",
            "Asked to be fast and slow, it took {fast_seconds:.1f} and {slow_seconds:.1f} s.",
            fast_seconds=fast.seconds,
            slow_seconds=slow.seconds,
        )
    # Not a failure: support depends on the model that the server has loaded, and anchors work without it.
    return None, Message(
        "maintenance.instructions_ignored", "Opposite instructions made no difference; its model may not take any."
    )


def _shift_pitch(clip: Audio, semitones: float, min_seconds: float, max_seconds: float) -> Audio:
    """Shift by resampling, then pad or truncate to between `min_seconds` and `max_seconds`."""
    samples = clip.resample_to(round(clip.rate * 2 ** (-semitones / 12)))
    min_length = int((min_seconds + _REFERENCE_MARGIN_SECONDS) * clip.rate)
    max_length = int((max_seconds - _REFERENCE_MARGIN_SECONDS) * clip.rate)
    return Audio(np.pad(samples[:max_length], (0, max(0, min_length - len(samples)))), clip.rate)


def _is_same_audio(first: Audio, second: Audio) -> bool:
    if abs(first.seconds - second.seconds) > _MAX_DURATION_DIFFERENCE_SECONDS:
        return False
    level_contours = [contour.compute_levels(clip.model_samples) for clip in (first, second)]
    frame_count = min(map(len, level_contours))
    first_levels, second_levels = (
        levels[:frame_count].clip(min=levels.max() - _COMPARED_RANGE_DB) for levels in level_contours
    )
    return float(np.abs(first_levels - second_levels).mean()) < _MAX_LEVEL_DIFFERENCE_DB
