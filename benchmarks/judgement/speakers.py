"""Selects the test speakers and their clean takes."""

from collections.abc import Iterator
from pathlib import Path

from more_itertools import map_reduce, unique_everseen

from benchmarks.common import load_recordings
from benchmarks.judgement.synthesis import generate_clean_takes
from benchmarks.judgement.takes import Source, Speakers, Take
from benchmarks.training_data import split_speakers

_HTS_TRAINING_SENTENCE_COUNT = 4
_FEMALE_READERS = ("1919", "2277", "3853")  # LibriSpeech's take list has no `sex`.


def load_speakers(speech_directory: Path, cache_directory: Path, actor_count: int) -> Speakers:
    takes = [*_list_recorded_takes(speech_directory, actor_count), *generate_clean_takes(cache_directory)]
    return dict(map_reduce(takes, lambda take: take.speaker, reducefunc=tuple))


def list_takes(speakers: Speakers, *sources: Source) -> list[Take]:
    return [take for takes in speakers.values() for take in takes if take.source in sources]


def _list_recorded_takes(speech_directory: Path, actor_count: int) -> Iterator[Take]:
    acted = split_speakers(speech_directory, "cremad")[1]
    actors = sorted({recording.row["speaker"] for recording in acted})
    actors = (actors[1::2] + actors[::2])[:actor_count]
    hts = load_recordings(speech_directory, "hts")
    hts_texts = list(unique_everseen(recording.text for recording in hts))[_HTS_TRAINING_SENTENCE_COUNT:]
    for source, language, recordings in (
        (Source.CREMAD, "en", [recording for recording in acted if recording.row["speaker"] in actors]),
        (Source.LIBRISPEECH, "en", split_speakers(speech_directory, "librispeech")[1]),
        (Source.AISHELL, "zh", load_recordings(speech_directory, "aishell")[::3]),
        (Source.JVNV, "ja", load_recordings(speech_directory, "jvnv")[1::6]),
        (Source.HTS, "ja", [recording for recording in hts if recording.text in hts_texts]),
    ):
        for recording in recordings:
            row = recording.row
            yield Take(
                *(recording.path, recording.text, language, source, row["speaker"], row["emotion"]),
                intensity=int(row.get("intensity") or 0),
                heard_as=row.get("heard_as", ""),
                sex=row.get("sex") or ("F" if row["speaker"] in _FEMALE_READERS else "M"),
            )
