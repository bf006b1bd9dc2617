"""Style-Bert-VITS2: `esd.list`, with audio in `raw/<style>/`."""

from collections.abc import Sequence

from curation.formats.writers.corpus_format import CorpusFormat, Layout, LayoutContext, Utterance, format_pipe_row
from curation.formats.writers.file_names import make_safe_file_names
from curation.messages.message import Message


def _build_layout(utterances: Sequence[Utterance], context: LayoutContext) -> Layout:
    # Directory names become style names. Emotions are lower case, so none collides with the reserved "Neutral".
    style_names = make_safe_file_names(filter(None, context.emotions))
    # A clip with no emotion goes in raw/ itself, where it contributes only to the mean style.
    paths = [
        f"{style_names[utterance.emotion]}/{utterance.name}.wav" if utterance.emotion else f"{utterance.name}.wav"
        for utterance in utterances
    ]
    rows = [
        format_pipe_row(utterance, path, utterance.speaker, context.language_code, utterance.text)
        for utterance, path in zip(utterances, paths, strict=True)
    ]
    note = Message(
        "export.single_style", "With fewer than two emotions, Style-Bert-VITS2 makes only its Neutral style."
    )
    return Layout([f"raw/{path}" for path in paths], {"esd.list": rows}, [note] if len(style_names) < 2 else [])


FORMAT = CorpusFormat(
    "Style-Bert-VITS2",
    _build_layout,
    sample_rate=44_100,
    language_codes={"ja": "JP", "en": "EN", "zh": "ZH"},
    duration_limits=(0.38, 11.6),  # Of its default batch sampler.
    cache_paths=("wavs", "train.list", "val.list", "esd.list.cleaned"),
)
