"""Kokoro's voices. A voice has a 256-value style vector for each phoneme count: half timbre, half prosody.

The published English and Japanese voices are bundled, at a few phoneme counts each. To rebuild that file:

    python -m models.engines.kokoro.voices VOICES_DIRECTORY
"""

import re
import sys
from functools import cache, lru_cache
from importlib import resources
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save_file

from models import hub
from models.audio import Samples
from models.errors import RequestRejectedError

DEFAULT_VOICES = {"en": "af_heart:5+af_bella:3+af_sarah:2", "ja": "jf_alpha:2+jf_gongitsune:1+jf_tebukuro:1"}
_BUNDLED_ROWS = [4, 8, 16, 32, 64, 128, 256, 509]  # Styles change slowly with length, so the rest is interpolated.
_ROW_COUNT, _STYLE_SIZE = 510, 256
_BUNDLED_VOICES_PATH = resources.files("models") / "weights" / "kokoro_voices.safetensors"


@cache
def load_bundled_voices() -> dict[str, Samples]:
    """Each tensor has its voice's name, which starts with the language (a and b: English, j: Japanese) and the sex."""
    return {name: styles.astype(np.float32) for name, styles in sorted(load(_BUNDLED_VOICES_PATH.read_bytes()).items())}


def load_voice(voice: str, model_source: str) -> Samples:
    """`voice` is the path of a `.bin` file, a name, or a weighted blend such as "af_sky:2+am_puck:1"."""
    if voice.endswith(".bin"):
        return _read_voice_file(Path(voice))
    matches = [re.fullmatch(r"(\w+)(?::([1-9]\d{0,3}))?", term.strip()) for term in voice.split("+")]
    if not all(matches):
        raise RequestRejectedError(
            "engine.kokoro_voice_invalid",
            '"{voice}" is not a Kokoro voice. Write a name, or a blend: "af_sky:2+am_puck:1".',
            voice=voice,
        )
    styles = [_load_named_voice(match[1], model_source) for match in matches if match]
    weights = [int(match[2] or 1) for match in matches if match]
    return np.average(styles, axis=0, weights=weights).astype(np.float32)


@lru_cache(16)
def _load_named_voice(name: str, model_source: str) -> Samples:
    if name not in load_bundled_voices():
        return _read_voice_file(hub.fetch_file(model_source, f"voices/{name}.bin"))[:_ROW_COUNT]
    columns = load_bundled_voices()[name].T
    return np.stack([np.interp(np.arange(_ROW_COUNT), _BUNDLED_ROWS, column) for column in columns], axis=1)


def _read_voice_file(path: Path) -> Samples:
    try:
        return np.fromfile(path, "<f4").reshape(-1, _STYLE_SIZE)
    except (OSError, ValueError) as error:
        raise RequestRejectedError(
            "engine.kokoro_voice_file_invalid", '"{path}" is not a Kokoro voice file.', path=path
        ) from error


def _write_bundled_voices(source_directory: Path) -> None:
    paths = source_directory.glob("[abj][fm]_*.bin")
    tensors = {path.stem: _read_voice_file(path)[_BUNDLED_ROWS].astype(np.float16) for path in paths}
    save_file(tensors, str(_BUNDLED_VOICES_PATH))


if __name__ == "__main__":
    _write_bundled_voices(Path(sys.argv[1]))
