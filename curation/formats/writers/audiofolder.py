"""Hugging Face audiofolder: `metadata.jsonl`, with audio in `audio/`."""

import json
from collections.abc import Sequence

from curation.formats.writers.corpus_format import CorpusFormat, Layout, LayoutContext, Utterance


def _build_layout(utterances: Sequence[Utterance], context: LayoutContext) -> Layout:
    # Paths contain no speaker or emotion name, since `datasets` would read one such as "test" as a split.
    paths = [f"audio/{utterance.name}.wav" for utterance in utterances]
    records = (
        {
            "file_name": path,
            "text": utterance.text,
            "speaker": utterance.speaker,
            "emotion": utterance.emotion,
            "language": context.language_code,
        }
        for utterance, path in zip(utterances, paths, strict=True)
    )
    # JSON Lines, because from CSV the speaker "001" would load as the number 1.
    return Layout(paths, {"metadata.jsonl": [json.dumps(record, ensure_ascii=False) for record in records]})


FORMAT = CorpusFormat("Hugging Face audiofolder", _build_layout, cache_paths=("metadata.csv", "metadata.parquet"))
