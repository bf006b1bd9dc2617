"""The registry of export formats, and the files that a format derives from a corpus and its splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from curation.formats.writers import anchors, audiofolder, f5_tts, gpt_sovits, ljspeech, piper, style_bert_vits2
from curation.formats.writers.corpus_format import CorpusFormat, LayoutContext, Utterance
from curation.messages.message import Message

ANCHORS_FORMAT_NAME = "anchors"
FORMATS = {
    "ljspeech": ljspeech.FORMAT,
    "style-bert-vits2": style_bert_vits2.FORMAT,
    "audiofolder": audiofolder.FORMAT,
    "piper": piper.FORMAT,
    "gpt-sovits": gpt_sovits.FORMAT,
    "f5-tts": f5_tts.FORMAT,
    ANCHORS_FORMAT_NAME: anchors.FORMAT,
}


class SplitPrefix(StrEnum):
    """The prefix of the paths of a split's files."""

    TRAIN = "train/"
    VALIDATION = "validation/"
    UNSPLIT = ""


@dataclass(frozen=True)
class CorpusLayout:
    utterances: dict[str, Utterance]  # By audio path.
    text_files: dict[str, bytes]
    notes: list[Message]


def build_corpus_layout(
    corpus_format: CorpusFormat,
    utterances_by_split: Mapping[SplitPrefix, Sequence[Utterance]],
    output_directory: Path,
    language: str,
) -> CorpusLayout:
    all_utterances = [utterance for utterances in utterances_by_split.values() for utterance in utterances]
    speaker_count = len({utterance.speaker for utterance in all_utterances})
    emotions = {utterance.emotion for utterance in all_utterances}
    language_code = corpus_format.get_language_code(language)
    result = CorpusLayout({}, {}, [])
    for prefix, utterances in utterances_by_split.items():
        context = LayoutContext(output_directory / prefix.value, language_code, speaker_count, emotions)
        layout = corpus_format.build_layout(utterances, context)
        result.utterances.update(zip((prefix + path for path in layout.audio_paths), utterances, strict=True))
        for path, rows in layout.rows_by_path.items():
            result.text_files[prefix + path] = "".join(f"{row}\n" for row in rows).encode()
        if prefix is not SplitPrefix.VALIDATION:  # Its notes would repeat those of the train split.
            result.notes.extend(layout.notes)
    return result
