"""An independent recogniser and forced aligner for English: wav2vec2 with CTC."""

import json
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

from benchmarks.common import Recording
from benchmarks.words.tokens import WordTime, list_word_spans
from models.audio import MODEL_SAMPLE_RATE, Samples

_MODEL = "facebook/wav2vec2-base-960h"
_FRAME_SECONDS = 0.02
_MIN_PAUSE_SECONDS = 0.2
_CLIPS_PER_SPLIT = {"piper": 30, "librispeech": 20, "cremad": 30}


def select_ctc_recordings(source: str, recordings: Iterable[Recording]) -> list[Recording]:
    """Return the first of `recordings` that have no digits, or none if `source` is not English."""
    candidates = [recording for recording in recordings if not any(map(str.isdigit, recording.text))]
    return candidates[: _CLIPS_PER_SPLIT.get(source, 0)]


def load_ctc_times(recordings: Iterable[Recording], cache_path: Path) -> dict[str, list[WordTime]]:
    """Return word times by audio path, and align only the recordings that `cache_path` lacks."""
    word_times = json.loads(cache_path.read_bytes()) if cache_path.exists() else {}
    for recording in recordings:
        if str(recording.path) not in word_times:
            word_times[str(recording.path)] = align_words(recording.load_samples(), recording.text)
            cache_path.write_text(json.dumps(word_times), "utf-8")
    return word_times


def align_words(samples: Samples, text: str) -> list[WordTime]:
    """`text` must have no digits."""
    processor, logits = _load_model()[0], _compute_logits(samples)
    vocabulary, spans = processor.tokenizer.get_vocab(), list_word_spans(text, "en")
    letters = "|".join(text[span.start : span.end].upper() for span in spans)
    states = _find_best_path(logits.log_softmax(-1).numpy(), [vocabulary[letter] for letter in letters])
    word_times, letter_index = [], 0
    for span in spans:
        letter_stop = letter_index + span.end - span.start
        start, end = np.searchsorted(states, [2 * letter_index + 1, 2 * letter_stop]) * _FRAME_SECONDS
        word_times.append(WordTime(start_offset=span.start, end_offset=span.end, start=start, end=end))
        letter_index = letter_stop + 1
    # CTC emits a letter for one frame, so even connected words have a gap between them.
    for word, next_word in pairwise(word_times):
        if next_word["start"] - word["end"] < _MIN_PAUSE_SECONDS:
            word["end"] = next_word["start"] = (word["end"] + next_word["start"]) / 2
    return word_times


def transcribe_samples(samples: Samples) -> str:
    """Greedy decoding, so that no language model repairs a word."""
    return _load_model()[0].decode(_compute_logits(samples).argmax(-1))


@torch.inference_mode()
def _compute_logits(samples: Samples) -> torch.Tensor:
    processor, model = _load_model()
    return model(**processor(samples, sampling_rate=MODEL_SAMPLE_RATE, return_tensors="pt")).logits[0]


@cache
def _load_model() -> tuple[Wav2Vec2Processor, Wav2Vec2ForCTC]:
    return Wav2Vec2Processor.from_pretrained(_MODEL), Wav2Vec2ForCTC.from_pretrained(_MODEL)


def _find_best_path(log_probabilities: np.ndarray, tokens: list[int]) -> np.ndarray:
    """Return each frame's state on the Viterbi path. Token `i` is state `2 * i + 1`; even states are blanks (0)."""
    labels = np.zeros(2 * len(tokens) + 1, int)
    labels[1::2] = tokens
    skip_scores = np.where(labels != np.roll(labels, 2), 0, -np.inf)
    scores = np.where(np.arange(len(labels)) == 0, 0, -np.inf)
    steps = []
    for frame in log_probabilities:
        padded = np.pad(scores, (2, 0), constant_values=-np.inf)
        candidates = np.stack([scores, padded[1:-1], padded[:-2] + skip_scores])
        steps.append(candidates.argmax(axis=0))
        scores = candidates.max(axis=0) + frame[labels]
    states = [len(labels) - 2 + scores[-2:].argmax()]
    for step in reversed(steps[1:]):
        states.append(states[-1] - step[states[-1]])
    return np.array(states[::-1])
