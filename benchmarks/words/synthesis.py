"""Speaks the cases with Kokoro and Piper. The splits share no voice."""

import csv
import json
import random
import re
import zlib
from functools import cache
from itertools import zip_longest
from pathlib import Path

import librosa
import numpy as np
import onnxruntime
import soundfile
import torch
from huggingface_hub import hf_hub_download
from piper_tts import PiperConfig, PiperVoice, SynthesisConfig

from benchmarks.words.cases import PIPER_FAULTS, RIGHT_KINDS, Case, list_cases
from benchmarks.words.tokens import WordTime, list_word_spans
from models.audio import Audio, Samples
from models.engines.kokoro import controls, voices
from models.engines.kokoro.delivery import get_default_delivery
from models.engines.kokoro.graph import SAMPLE_RATE, KokoroGraph, Prosody
from models.engines.kokoro.phonemes import phonemise_text
from models.engines.kokoro.settings import KokoroSettings
from models.text.japanese import convert_to_kana

# Kokoro's audio leads its duration grid. Measured where the energy at 200–1500 Hz falls from a vowel into a word's
# voiceless first consonant: the median is 55 ms in Japanese and 65 ms in English, with quartiles within 15 ms.
_KOKORO_LEAD_SECONDS = 0.06
_SILENCE_DB = 35
_KOKORO_VOICES = {
    ("train", "en"): ("af_heart", "af_sarah", "am_michael", "am_puck", "bf_emma"),
    ("test", "en"): ("af_bella", "af_kore", "am_fenrir", "am_eric", "bm_george"),
    ("train", "ja"): ("jf_alpha", "jf_nezumi"),
    ("test", "ja"): ("jf_gongitsune", "jf_tebukuro", "jm_kumo"),
}
# The first voice also speaks `PIPER_FAULTS`. The test split has few takes of cori, which is slow.
_PIPER_VOICES = {"train": ("en_US-john-medium",), "test": ("en_US-ljspeech-medium",) * 5 + ("en_GB-cori-high",)}
_EMOTIONS = ("neutral",) * 6 + ("joy", "sadness", "anger", "fear")
_COLUMNS = ("audio", "text", "reading", "speaker", "emotion", "language", "engine", "kind", "is_right", "spoken_text")
_DURATION_FRAME_RATE = 40
_ALIGNED_PHONEMES_TENSOR = "/encoder/MatMul_1_output_0"
_KOKORO_MODEL = KokoroSettings().model


def generate_split(directory: Path, split: str) -> None:
    """Add the takes that `directory` lacks to its `takes.csv`, and Kokoro's word times to its `word_times.json`."""
    directory.mkdir(parents=True, exist_ok=True)
    table_path, times_path = directory / "takes.csv", directory / "word_times.json"
    word_times = json.loads(times_path.read_bytes()) if times_path.exists() else {}
    if not table_path.exists():
        table_path.write_text(",".join(_COLUMNS) + "\n", "utf-8")
    existing_names = {row["audio"] for row in csv.DictReader(table_path.read_text("utf-8").splitlines())}
    for case in list_cases(split):
        seed = zlib.crc32(f"{case.kind} {case.script} {case.spoken_text}".encode())
        if (name := f"{case.language}-{case.kind}-{seed:08x}.flac") in existing_names:
            continue
        generator = random.Random(seed)
        speed = generator.uniform(0.9, 1.15)
        if case.kind in PIPER_FAULTS:
            engine, voice, emotion = "piper", _PIPER_VOICES[split][0], "neutral"
            audio = _synthesise_with_piper(case, voice, *PIPER_FAULTS[case.kind])
        elif case.language == "en" and generator.random() < 0.5:
            engine, voice, emotion = "piper", generator.choice(_PIPER_VOICES[split]), "neutral"
            audio = _synthesise_with_piper(case, voice, 0.667, 0.8, 1 / speed)
        else:
            engine, voice = "kokoro", generator.choice(_KOKORO_VOICES[split, case.language])
            emotion = generator.choice(_EMOTIONS)
            audio, word_times[name] = _synthesise_with_kokoro(case, voice, emotion, speed)
            times_path.with_suffix(".partial").write_text(json.dumps(word_times), "utf-8")
            times_path.with_suffix(".partial").replace(times_path)
        # A fixed peak level, so that no take is stopped for clipping.
        soundfile.write(directory / name, 0.7 * audio.samples / np.abs(audio.samples).max(), audio.rate)
        is_right = str(case.kind in RIGHT_KINDS).lower()
        with table_path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(
                [
                    name,
                    case.script,
                    case.reading,
                    voice,
                    emotion,
                    case.language,
                    engine,
                    case.kind,
                    is_right,
                    case.spoken_text,
                ]
            )


@cache
def load_piper_voice(name: str) -> PiperVoice:
    locale, speaker, quality = name.split("-")
    model_path, config_path = (
        hf_hub_download("rhasspy/piper-voices", f"en/{locale}/{speaker}/{quality}/{name}.{extension}")
        for extension in ("onnx", "onnx.json")
    )
    # The graph reads the seed when its session is created, so only an uninterrupted generation is reproducible.
    onnxruntime.set_seed(0)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()  # So that OMP_NUM_THREADS applies.
    config = PiperConfig.from_dict(json.loads(Path(config_path).read_bytes()))
    return PiperVoice(onnxruntime.InferenceSession(model_path, options), config)


def _synthesise_with_piper(
    case: Case, voice: str, noise_scale: float, noise_w_scale: float, length_scale: float
) -> Audio:
    config = SynthesisConfig(
        noise_scale=noise_scale, noise_w_scale=noise_w_scale, length_scale=length_scale, normalize_audio=False
    )
    chunks = list(load_piper_voice(voice).synthesize(case.spoken_text, config))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    # Piper starts at the first sample, which would be flagged as a cut.
    return Audio(np.pad(samples, chunks[0].sample_rate // 5), chunks[0].sample_rate)


@cache
def load_kokoro_graph() -> KokoroGraph:
    return KokoroGraph(_KOKORO_MODEL, "cpu")


def _synthesise_with_kokoro(case: Case, voice: str, emotion: str, speed: float) -> tuple[Audio, list[WordTime]]:
    """Calls the graph directly, since the engine does not return the durations."""
    graph, delivery = load_kokoro_graph(), get_default_delivery(emotion)
    phonemes = phonemise_text(case.spoken_text, case.language)
    style = voices.load_voice(voice, _KOKORO_MODEL)[len(phonemes) - 1]
    prosody = graph.predict_prosody(phonemes, style, speed * delivery.pace)
    control_values = {
        "pitch": delivery.pitch,
        "range": np.log(delivery.range),
        "waver": delivery.tremor * controls.WAVER_PER_TREMOR_SEMITONE,
    }
    samples = graph.decode_waveform(prosody, controls.apply_pitch_controls(prosody.pitch_hz, control_values))
    word_times = _compute_word_times(case, phonemes, prosody)
    _correct_word_times(word_times, case.spoken_text, samples)
    return Audio(samples, SAMPLE_RATE), word_times


def _compute_word_times(case: Case, phonemes: str, prosody: Prosody) -> list[WordTime]:
    """Return each word's character offsets and seconds, or nothing if the phonemes do not map onto the words."""
    # The tensor repeats each token's features for its predicted duration. The first and last tokens are padding.
    features = prosody.decoder_inputs[_ALIGNED_PHONEMES_TENSOR][0]
    seconds = (np.flatnonzero(np.diff(features).any(axis=0)) + 1) / _DURATION_FRAME_RATE
    spans = list_word_spans(case.spoken_text, case.language)
    if case.language == "en":
        units = list(re.finditer(r"[^ ;:,.!?—…]+", phonemes))
        unit_count, unit_ranges = len(spans), [(index, index + 1) for index in range(len(spans))]
    else:
        units = list(re.finditer(r"[^ ,.!?…]*?[aiɯeoːɴʔ]", phonemes))
        kana = convert_to_kana(case.spoken_text)
        unit_count = _count_morae(kana)
        unit_ranges = [
            (_count_morae(kana[: span.kana_start]), _count_morae(kana[: span.kana_start] + span.kana)) for span in spans
        ]
    if len(units) != unit_count or len(seconds) != len(phonemes) + 1:
        return []
    return [
        {
            "start_offset": span.start,
            "end_offset": span.end,
            "start": seconds[units[first].start()],
            "end": seconds[units[stop - 1].end()],
        }
        for span, (first, stop) in zip(spans, unit_ranges, strict=True)
    ]


def _correct_word_times(word_times: list[WordTime], text: str, samples: Samples) -> None:
    """Subtract the lead, and divide a space between its two words.

    The last phoneme before punctuation includes the pause, up to 0.6 s, so that word ends where the energy does.
    """
    sounds = librosa.effects.split(samples, top_db=_SILENCE_DB, frame_length=240, hop_length=120) / SAMPLE_RATE
    for word in word_times:
        word["start"] -= _KOKORO_LEAD_SECONDS
        word["end"] -= _KOKORO_LEAD_SECONDS
    for word, next_word in zip_longest(word_times, word_times[1:]):
        if next_word and not text[word["end_offset"] : next_word["start_offset"]].strip(" -"):
            word["end"] = next_word["start"] = (word["end"] + next_word["start"]) / 2
        else:
            word["end"] = min(word["end"], sounds[sounds[:, 0] < word["end"], 1].max(initial=word["start"]))
        word["start"], word["end"] = round(word["start"], 3), round(word["end"], 3)


def _count_morae(kana: str) -> int:
    return len(re.findall(r"(?![ァィゥェォャュョヮ])[ァ-ヴー]", kana))
