"""The training recordings, and the cached inputs of each one and of its variants."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import Recording, load_recordings
from benchmarks.delivery.augmentation import MAX_SAMPLE_COUNT, generate_variants
from benchmarks.delivery.ladders import generate_ladders
from benchmarks.detector.synthesis import generate_training_takes
from benchmarks.training_data import extract_features, split_speakers
from models.measure.delivery import DeliveryInputs

_HTS_TRAINING_SENTENCE_COUNT = 4


@dataclass(frozen=True)
class Example:
    row: dict[str, str]
    variant: str  # Empty for the recording itself.
    inputs: DeliveryInputs

    @property
    def audio(self) -> str:
        return self.row["audio"]

    @property
    def speaker(self) -> str:
        return self.row["speaker"] + (self.variant if self.variant.startswith("resampled") else "")

    @property
    def emotion(self) -> str:
        return self.row["emotion"]

    @property
    def intensity(self) -> int:
        return int(self.row.get("intensity") or 0)

    @property
    def is_acted(self) -> bool:
        return "heard_as" in self.row

    @property
    def is_damaged(self) -> bool:
        return self.variant == "damaged"


def load_examples(speech: Path, synthetic: Path, cache_directory: Path) -> Iterator[Example]:
    """Generate the synthetic takes and extract the inputs that the directories lack."""
    for recording, is_augmented in list_recordings(speech, synthetic, cache_directory):
        path = cache_directory / "inputs" / f"{recording.path.stem}.pickle"
        if not path.exists():
            clips = {"": recording.load_samples()[:MAX_SAMPLE_COUNT]}
            clips.update(generate_variants(recording) if is_augmented else ())
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps({name: extract_features(clip).delivery for name, clip in clips.items()}))
        for variant, inputs in pickle.loads(path.read_bytes()).items():
            yield Example(recording.row, variant, inputs)


def list_recordings(speech: Path, synthetic: Path, cache_directory: Path) -> list[tuple[Recording, bool]]:
    """Return each training recording, and whether it is augmented."""
    generate_training_takes(synthetic)
    generate_ladders(cache_directory / "ladders")
    hts = load_recordings(speech, "hts")
    hts_texts = list(dict.fromkeys(recording.text for recording in hts))[:_HTS_TRAINING_SENTENCE_COUNT]
    augmented = [
        *split_speakers(speech, "cremad")[0],
        *split_speakers(speech, "librispeech")[0],
        *(recording for recording in load_recordings(synthetic, ".") if not recording.row["fault"]),
    ]
    others = [
        *(recording for recording in hts if recording.text in hts_texts),
        *load_recordings(speech, "jvnv")[::2],
        *load_recordings(cache_directory, "ladders"),
    ]
    return [(recording, True) for recording in augmented] + [(recording, False) for recording in others]
