"""F5-TTS, as its command line reads it: `audio_file|text` with a header, absolute paths and CSV quoting."""

from collections.abc import Sequence

from curation.formats.writers.corpus_format import (
    CorpusFormat,
    Layout,
    LayoutContext,
    Utterance,
    describe_mixed_speakers,
    format_quoted_csv_row,
)
from curation.messages.message import Message


def _build_layout(utterances: Sequence[Utterance], context: LayoutContext) -> Layout:
    paths = [f"wavs/{utterance.name}.wav" for utterance in utterances]
    rows = [
        format_quoted_csv_row(utterance, str(context.directory / path), utterance.text)
        for utterance, path in zip(utterances, paths, strict=True)
    ]
    notes = [
        Message(
            "export.f5_absolute_paths", "F5-TTS needs absolute paths: if you move the directory, export it again there."
        )
    ]
    if short_count := sum(utterance.seconds < 1 or len(utterance.text) < 3 for utterance in utterances):
        notes.append(
            Message(
                "export.f5_short_clips",
                "Clips under 1 s or 3 characters: {count}. The fine-tuning page of F5-TTS drops them.",
                count=short_count,
            )
        )
    notes += describe_mixed_speakers("F5-TTS", context.speaker_count)
    return Layout(paths, {"metadata.csv": ["audio_file|text", *rows]}, notes)


FORMAT = CorpusFormat(
    "F5-TTS", _build_layout, sample_rate=24_000, duration_limits=(0.3, 30), cache_paths=("raw.arrow", "duration.json")
)
