"""Anchors as reference clips: `<speaker>/<emotion>/<name>.wav`, each with its text in `<name>.txt`."""

from collections.abc import Sequence

from curation.formats.writers.corpus_format import CorpusFormat, Layout, LayoutContext, Utterance
from curation.formats.writers.file_names import make_safe_file_names
from curation.messages.formatting import mark_label


def _build_layout(utterances: Sequence[Utterance], context: LayoutContext) -> Layout:
    speaker_directories = make_safe_file_names(utterance.speaker for utterance in utterances)
    emotion_directories = make_safe_file_names(utterance.emotion for utterance in utterances)
    stems = [
        f"{speaker_directories[utterance.speaker]}/{emotion_directories[utterance.emotion]}/{utterance.name}"
        for utterance in utterances
    ]
    rows_by_path = {f"{stem}.txt": [utterance.text] for stem, utterance in zip(stems, utterances, strict=True)}
    return Layout([f"{stem}.wav" for stem in stems], rows_by_path)


FORMAT = CorpusFormat(mark_label("Anchors, as reference clips"), _build_layout)
