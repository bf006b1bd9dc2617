"""Selects the real speech of each split."""

import random
from pathlib import Path

from more_itertools import map_reduce

from benchmarks.common import LANGUAGES, Recording, load_recordings

CORPUS_LANGUAGES = LANGUAGES | {"hts": "ja", "aishell": "zh"}
ONE_SPEAKER_CORPORA = ("jvnv", "hts", "aishell")
LOW_INTENSITY, HIGH_INTENSITY = "1", "3"
SPLITS = ("train", "test")

_INTENSITY_PAIR_COUNT = 135
_OTHER_SENTENCE_COUNT = 90


def select_recordings(speech_directory: Path, corpus: str, split: str) -> list[Recording]:
    """Speakers alternate between the splits in name order. With one speaker, train has the even rows and test all."""
    recordings = load_recordings(speech_directory, corpus)
    if corpus in ONE_SPEAKER_CORPORA:
        return recordings[::2] if split == "train" else recordings
    speakers = sorted({recording.row["speaker"] for recording in recordings})[SPLITS.index(split) :: 2]
    recordings = [recording for recording in recordings if recording.row["speaker"] in speakers]
    generator = random.Random(split)
    if corpus == "cremad":
        pairs = map_reduce(
            (recording for recording in recordings if recording.row["intensity"] in (LOW_INTENSITY, HIGH_INTENSITY)),
            lambda recording: (recording.row["speaker"], recording.row["emotion"]),
        )
        sampled_pairs = generator.sample(list(pairs.values()), _INTENSITY_PAIR_COUNT)
        others = [recording for recording in recordings if recording.text != sampled_pairs[0][0].text]
        recordings = generator.sample(others, _OTHER_SENTENCE_COUNT)
        recordings += [recording for pair in sampled_pairs for recording in pair]
    return generator.sample(recordings, len(recordings))  # Shuffled, so that any prefix is a sample.
