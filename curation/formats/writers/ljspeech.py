"""LJSpeech: `id|text|normalised text`, with audio in `wavs/`."""

from collections.abc import Sequence

from curation.formats.writers.corpus_format import (
    CorpusFormat,
    Layout,
    LayoutContext,
    Utterance,
    describe_mixed_speakers,
    format_csv_row,
)


def _build_layout(utterances: Sequence[Utterance], context: LayoutContext) -> Layout:
    # Lhotse requires exactly three columns, and Coqui reads the third. A kana reading is not a normalised text.
    uses_readings = context.language_code != "ja"
    rows = [
        format_csv_row(
            utterance,
            utterance.name,
            utterance.text,
            utterance.reading if utterance.reading and uses_readings else utterance.text,
        )
        for utterance in utterances
    ]
    paths = [f"wavs/{utterance.name}.wav" for utterance in utterances]
    return Layout(paths, {"metadata.csv": rows}, describe_mixed_speakers("LJSpeech", context.speaker_count))


FORMAT = CorpusFormat("LJSpeech", _build_layout, sample_rate=22_050)
