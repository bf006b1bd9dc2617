"""Recognition through openai-whisper's own decoding."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import itemgetter

import torch
import whisper
from more_itertools import map_reduce
from whisper.audio import HOP_LENGTH, N_SAMPLES
from whisper.model import Whisper
from whisper.tokenizer import get_tokenizer

from models.audio import Samples
from models.recogniser.windows import DecodingWindow, ScriptSize, Segment, split_into_windows

_LANGUAGES_WITHOUT_SPACES = ("ja", "zh", "yue")


class StandardRecogniser:
    """Decodes greedily, without a prompt: prompted with the script, Whisper would output it whatever was said."""

    def __init__(self, model: Whisper, language: str) -> None:
        self._model, self._language = model, language
        self._encoding = get_tokenizer(model.is_multilingual, num_languages=model.num_languages).encoding
        self.word_separator = "" if language in _LANGUAGES_WITHOUT_SPACES else " "

    def transcribe_clips(self, clips: Sequence[Samples], scripts: Sequence[str] | None = None) -> list[str]:
        """`scripts` only set the token limit."""
        return [
            self.join_segments(self.transcribe_segments(clip, script))
            for clip, script in zip(clips, scripts or [""] * len(clips), strict=True)
        ]

    def transcribe_segments(self, clip: Samples, script: str) -> list[Segment]:
        return [segment for window in self.split_clip(clip, script) for segment in self.transcribe_window(window)]

    def encode_script(self, script: str) -> list[int]:
        """Tokenise `script` as Whisper tends to write it: with half-width punctuation and a leading space."""
        text = unicodedata.normalize("NFKC", script).replace("’", "'")
        return self._encoding.encode_ordinary(self.word_separator + text)

    def split_clip(self, clip: Samples, script: str) -> list[DecodingWindow]:
        return split_into_windows(clip, ScriptSize(len(self.encode_script(script)), len(script)))

    def join_segments(self, segments: Iterable[Segment]) -> str:
        return self.word_separator.join(filter(None, (segment.text.strip() for segment in segments)))

    def transcribe_window(self, window: DecodingWindow) -> list[Segment]:
        model, uses_half_precision = self._model, self._model.device.type == "cuda"
        if len(window.samples) > N_SAMPLES:
            result = whisper.transcribe(
                model,
                window.samples,
                language=self._language,
                temperature=0.0,
                condition_on_previous_text=False,
                sample_len=window.token_limit,
                fp16=uses_half_precision,
            )
            texts = map_reduce(result["segments"], lambda part: part["seek"] * HOP_LENGTH, itemgetter("text"), "".join)
            return [
                Segment(window.start + start, window.samples[start : min(stop, start + N_SAMPLES)], texts[start])
                for start, stop in pairwise([*texts, len(window.samples)])
            ]
        padded_samples = whisper.pad_or_trim(torch.from_numpy(window.samples))
        mel = whisper.log_mel_spectrogram(padded_samples, model.dims.n_mels, device=model.device)
        options = whisper.DecodingOptions(
            language=self._language, without_timestamps=True, sample_len=window.token_limit, fp16=uses_half_precision
        )
        return [Segment(window.start, window.samples, self.word_separator + whisper.decode(model, mel, options).text)]
