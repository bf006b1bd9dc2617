"""The kinds of simulated fault, and the faulty copies of clean takes that have them."""

import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator

from benchmarks import damage
from benchmarks.judgement import edit_faults, sound_faults, unseen_faults
from benchmarks.judgement.clips import Clip, Donors, FaultySamples, Simulator
from benchmarks.judgement.speakers import list_takes
from benchmarks.judgement.takes import Source, Speakers, Take, write_audio
from curation.formats.atomic_io import write_file_atomically
from models.audio import MODEL_SAMPLE_RATE, Audio, Samples, load_audio
from models.measure.result import Span


class FaultKind(NamedTuple):
    name: str
    simulate: Simulator
    take_count: int
    expected_flags: tuple[str, ...] = ("artefact",)


@dataclass(frozen=True)
class FaultyTake:
    take: Take
    original: Take | None = None  # The clean take that it was made from, or that has its sentence.
    span: Span | None = None  # None if the fault lasts throughout, or its time is unknown.


def _adapt_damage(add_damage: Callable[[Samples, float, Generator], np.ndarray], strength: float) -> Simulator:
    def simulate(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
        samples = add_damage(clip.model_samples, strength, random)
        # Resampling would round the flat peaks of clipping, which needs no particular rate.
        if add_damage is damage.apply_clipping:
            return FaultySamples(add_damage(clip.samples, strength, random))
        return FaultySamples(soxr.resample(samples, MODEL_SAMPLE_RATE, clip.rate))

    return simulate


def _splice_other_voice(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    samples = damage.splice_other_voice(clip.model_samples, donors.other_speaker.model_samples)
    return FaultySamples(soxr.resample(samples, MODEL_SAMPLE_RATE, clip.rate))


REPEAT_FLAGS = ("wrong_words", "extra_sound")
STEADY_SOUND_KINDS = (
    FaultKind("Hum", sound_faults.add_hum, 10, ("hum",)),
    FaultKind("Buzz", sound_faults.add_buzz, 10, ("hum",)),
    FaultKind("Steady tone", sound_faults.add_tone, 10, ("hum",)),
)
SOUND_KINDS = (
    FaultKind("Click before the first word", sound_faults.add_click, 20, ("click",)),
    FaultKind("Long pause", sound_faults.insert_pause, 20, ("long_pause",)),
    FaultKind("Leak of the reference", sound_faults.prepend_leak, 20, ("extra_sound",)),
    FaultKind("First syllable lost", sound_faults.cut_start, 20, ("cut_start",)),
    *STEADY_SOUND_KINDS,
    FaultKind("Music", sound_faults.add_music, 20, ("music",)),
    FaultKind("Muffled", sound_faults.muffle_voice, 20, ("muffled",)),
    FaultKind("Drop-outs", sound_faults.insert_dropouts, 20, ("dropout",)),
    FaultKind("Repeat, resynthesised", sound_faults.repeat_syllables, 20, REPEAT_FLAGS),
)
UNSEEN_KINDS = (
    FaultKind("Slap echo", edit_faults.add_slap_echo, 12),
    FaultKind("Second talker", edit_faults.add_second_talker, 12),
    FaultKind("Reversed stretch", edit_faults.reverse_stretch, 12),
    FaultKind("Ring modulation", edit_faults.apply_ring_modulation, 12),
    FaultKind("Pitch jump", edit_faults.shift_pitch_in_stretch, 12),
    FaultKind("Bit crushing", edit_faults.crush_bits, 12),
    FaultKind("Level step or pumping", edit_faults.modulate_level, 12),
    FaultKind("Flanger", edit_faults.apply_flanger, 12),
    FaultKind("Frozen grain", edit_faults.freeze_grain, 12),
    FaultKind("Stretch replaced by noise", edit_faults.replace_with_noise, 12),
    FaultKind("Beep or chirp", edit_faults.add_beep, 12),
    FaultKind("Wrong sample rate", unseen_faults.mislabel_sample_rate, 12),
    FaultKind("Rushed stretch", unseen_faults.rush_stretch, 12),
    FaultKind("Skipped chunks", unseen_faults.skip_chunks, 12),
    FaultKind("Monotone", unseen_faults.flatten_pitch, 12),
    FaultKind("Whispered stretch", unseen_faults.devoice_stretch, 12),
    FaultKind("Slurred articulation", unseen_faults.smooth_articulation, 12),
    FaultKind("Harsh sibilants", unseen_faults.boost_sibilants, 12),
    FaultKind("Noise gate", unseen_faults.apply_noise_gate, 12),
    FaultKind("Missing de-emphasis", unseen_faults.omit_deemphasis, 12),
)
DAMAGE_KINDS = (
    FaultKind("Noise at 15 dB", _adapt_damage(damage.add_noise, 15), 8, ("noisy",)),
    FaultKind("Reverberation of 0.6 s", _adapt_damage(damage.add_reverberation, 0.6), 8, ("room",)),
    FaultKind("Last vowel held 0.6 s", _adapt_damage(damage.stretch_last_vowel, 0.6), 8, ("elongated",)),
    FaultKind("Roughness", _adapt_damage(damage.add_roughness, 1), 8, ("rough",)),
    FaultKind("Clipping by 12 dB", _adapt_damage(damage.apply_clipping, 12), 8, ("clipped",)),
    FaultKind("Half of the last vowel cut", _adapt_damage(damage.cut_ending, 0.5), 8, ("cut_off",)),
    FaultKind("Trailing sound of 0.4 s", _adapt_damage(damage.append_trailing_sound, 0.4), 8, ("extra_sound",)),
)
VOICE_SPLICE_KIND = FaultKind("Another voice from halfway", _splice_other_voice, 10, ("voice_drift", "other_voice"))

_SOURCE_CYCLE = (
    *(Source.CREMAD, Source.KOKORO_ENGLISH, Source.KOKORO_JAPANESE, Source.RAW_PIPER, Source.LIBRISPEECH),
    *(Source.CREMAD, Source.KOKORO_ENGLISH, Source.KOKORO_JAPANESE, Source.PIPER, Source.AISHELL),
)
_MAX_ORIGINAL_TEXT_LENGTH = 110  # About 7 s.


def plant_faults(kind: FaultKind, speakers: Speakers, cache_directory: Path) -> Iterator[FaultyTake]:
    """The originals depend only on labels, never on verdicts, so that every version is tested on the same audio."""
    random = _create_generator(kind.name)
    sources = (Source.CREMAD,) if kind is VOICE_SPLICE_KIND else _SOURCE_CYCLE  # Only actors share sentences.
    candidates = {source: list(filter(_can_be_original, list_takes(speakers, source))) for source in sources}
    originals = {source: iter(random.permutation(len(takes))) for source, takes in candidates.items()}
    for source in islice(cycle(sources), kind.take_count):
        original = candidates[source][next(originals[source])]
        yield _plant_fault(kind, original, speakers, cache_directory, f"{kind.name} {original.path.name}")


def plant_shared_fault(
    kind: FaultKind, originals: Sequence[Take], speakers: Speakers, cache_directory: Path
) -> list[FaultyTake]:
    """One seed gives every take the same frequency and relative level."""
    kind = kind._replace(name=f"{kind.name} shared")
    return [_plant_fault(kind, original, speakers, cache_directory, kind.name) for original in originals]


def _can_be_original(take: Take) -> bool:
    """Excludes takes that may be flat, and scripts with an inner stop, at which a pause would be no fault."""
    if take.source is Source.CREMAD:
        return take.is_heard_as_intended
    has_inner_stop = re.search(r"[,.;:!?、。！？].", take.text)
    return take.emotion != "sadness" and not has_inner_stop and len(take.text) <= _MAX_ORIGINAL_TEXT_LENGTH


def _plant_fault(kind: FaultKind, original: Take, speakers: Speakers, cache_directory: Path, seed: str) -> FaultyTake:
    path = cache_directory / "audio" / "planted" / re.sub(r"\W+", "-", kind.name.lower()) / original.path.name
    if not (span_path := path.with_suffix(".json")).exists():
        audio, donor_random = load_audio(original.path), _create_generator(seed)
        donor_takes = _list_donor_candidates(original, speakers)
        donor_audio = (load_audio(takes[donor_random.integers(len(takes))].path) for takes in donor_takes)
        donors = Donors(*(Clip(donor.resample_to(audio.rate), audio.rate) for donor in donor_audio))
        samples, span = kind.simulate(Clip(audio.samples, audio.rate), donors, _create_generator(seed))
        write_audio(path, Audio(samples, audio.rate))
        write_file_atomically(
            span_path, json.dumps(span and [span.start / audio.rate, span.stop / audio.rate]).encode()
        )
    return FaultyTake(replace(original, path=path), original, json.loads(span_path.read_bytes()))


def _list_donor_candidates(original: Take, speakers: Speakers) -> tuple[list[Take], list[Take]]:
    """For `Donors`. The other speaker has the same sex, text and emotion, if there is such a take."""
    others = [take for speaker, takes in speakers.items() if speaker != original.speaker for take in takes]
    labels = original.sex, original.text, original.emotion
    return (
        [take for take in speakers[original.speaker] if take.text != original.text],
        [take for take in others if (take.sex, take.text, take.emotion) == labels and take.source is Source.CREMAD]
        or [take for take in others if take.source is Source.CREMAD],
    )


def _create_generator(seed: str) -> Generator:
    return np.random.default_rng(zlib.crc32(seed.encode()))
