"""Piper: `file|text` or `file|speaker|text`, quoted as CSV, with audio in `wavs/`."""

from collections.abc import Sequence

from curation.formats.writers.corpus_format import CorpusFormat, Layout, LayoutContext, Utterance, format_quoted_csv_row
from curation.messages.message import Message


def _build_layout(utterances: Sequence[Utterance], context: LayoutContext) -> Layout:
    has_speaker_column = context.speaker_count > 1
    rows = [
        format_quoted_csv_row(
            utterance, f"{utterance.name}.wav", *([utterance.speaker] if has_speaker_column else []), utterance.text
        )
        for utterance in utterances
    ]
    note = Message(
        "export.piper_speaker_count",
        "Give Piper --model.num_speakers {speaker_count}, or it ignores the speaker column.",
        speaker_count=context.speaker_count,
    )
    paths = [f"wavs/{utterance.name}.wav" for utterance in utterances]
    return Layout(paths, {"metadata.csv": rows}, [note] if has_speaker_column else [])


FORMAT = CorpusFormat("Piper", _build_layout, sample_rate=22_050)
