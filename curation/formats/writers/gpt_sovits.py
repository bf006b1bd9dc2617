"""GPT-SoVITS: `path|speaker|language|text`. It keys its features by base name, so all audio is in one directory."""

from collections.abc import Sequence

from curation.formats.writers.corpus_format import CorpusFormat, Layout, LayoutContext, Utterance, format_pipe_row


def _build_layout(utterances: Sequence[Utterance], context: LayoutContext) -> Layout:
    paths = [f"wavs/{utterance.name}.wav" for utterance in utterances]
    rows = [
        format_pipe_row(
            utterance, str(context.directory / path), utterance.speaker, context.language_code, utterance.text
        )
        for utterance, path in zip(utterances, paths, strict=True)
    ]
    return Layout(paths, {"corpus.list": rows})


FORMAT = CorpusFormat(
    "GPT-SoVITS",
    _build_layout,
    sample_rate=32_000,
    language_codes={code: code for code in ("ja", "en", "zh", "ko", "yue")},
    duration_limits=(0.6, 54),
)
