"""A multilingual sentence encoder."""

from collections.abc import Sequence

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoModel
from transformers.utils import logging

from models import hub
from models.audio import Samples

FILENAMES = ("config.json", "model.safetensors", "tokenizer.json")
_BATCH_SIZE, _MAX_TOKENS = 128, 128


class SentenceEncoder:
    """Always runs on the CPU, where a direction takes milliseconds."""

    def __init__(self, source: str) -> None:
        directory = hub.fetch_directory(source, FILENAMES)
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self._model = AutoModel.from_pretrained(directory).eval()
        self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.enable_padding()
        self._cache: dict[tuple[str, ...], Samples] = {}

    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> Samples:
        """Return a unit row for each of `texts`."""
        order, rows = np.argsort([len(text) for text in texts]), []
        for batch in np.array_split(order, -(-len(texts) // _BATCH_SIZE)):
            encodings = self._tokenizer.encode_batch([texts[index] for index in batch])
            token_ids = torch.tensor([encoding.ids for encoding in encodings])
            mask = torch.tensor([encoding.attention_mask for encoding in encodings])
            hidden = self._model(input_ids=token_ids, attention_mask=mask).last_hidden_state
            rows.append(torch.nn.functional.normalize((hidden * mask[..., None]).sum(1)))
        return torch.cat(rows).numpy()[np.argsort(order)]

    def embed_texts_cached(self, texts: tuple[str, ...]) -> Samples:
        """Like `embed_texts`, but cached by `texts`."""
        if texts not in self._cache:
            self._cache[texts] = self.embed_texts(texts)
        return self._cache[texts]
