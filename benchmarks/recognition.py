"""Recognition against faster-whisper and plain openai-whisper, and the speed and memory of the whole worker."""

import json
import random
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Annotated

import numpy as np
import typer

from benchmarks import responsiveness
from benchmarks.common import (
    LANGUAGES,
    Recording,
    create_project,
    load_recordings,
    measure_seconds,
    print_table,
    run_takeroom,
    to_import_rows,
)
from benchmarks.peer import FasterWhisperPeer
from curation.rules import gate
from curation.scoring import metrics
from models.audio import MODEL_SAMPLE_RATE, Samples
from models.recogniser.fast import FastRecogniser
from models.recogniser.standard import StandardRecogniser
from models.recogniser.validation import compute_transcript_distance
from models.recogniser.weights import load_whisper

_AGREEMENT_CLIPS = {"jvnv": 106, "cremad": 220, "librispeech": 100}
_RUN_TAKES = 200
_TIMED_CLIPS = 8


def main(
    speech: Annotated[Path, typer.Argument(help="Holds cremad/, jvnv/ and librispeech/, each with a takes.csv.")],
    parts: str = "speed,agreement,commands,request,memory",
    cache: Annotated[Path, typer.Option(help="Caches the peer's model and openai-whisper's transcripts.")] = Path(
        "build/bench"
    ),
    whisper: Annotated[str, typer.Option(help="The size for the agreement part.")] = "small",
) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    if "speed" in parts:
        print_table(
            ["Seconds a clip", "Plain", "Peer", "Takeroom", "Times the peer"],
            _measure_speed(speech, FasterWhisperPeer(cache)),
        )
    if "agreement" in parts:
        headings = ["Corpus", "Clips", "Same verdict", "Same text", "Letters that differ", "Mean ratio, plain / fast"]
        print_table([*headings, "False passes, plain / fast"], _measure_agreement(speech, cache, whisper))
    if "commands" in parts:
        print_table(["Command", "Seconds"], responsiveness.time_commands(speech))
    if "request" in parts:
        print_table(["More seeds", "Seconds"], responsiveness.time_more_seeds())
    if "memory" in parts:
        print_table(["Worker's memory", "GB"], responsiveness.measure_memory(speech))


@cache
def _load_standard_recogniser(size: str, language: str) -> StandardRecogniser:
    return StandardRecogniser(load_whisper(size), language)


@cache
def _load_fast_recogniser(size: str, language: str) -> FastRecogniser:
    return FastRecogniser(load_whisper(size, "cpu"), language)


def _sample_by_duration(pool: Sequence[Recording], low: float, high: float, count: int) -> list[Recording]:
    shuffled = random.Random(1).sample(list(pool), len(pool))
    candidates = (
        recording for recording in shuffled if low <= len(recording.load_samples()) / MODEL_SAMPLE_RATE <= high
    )
    return [recording for recording, _ in zip(candidates, range(count), strict=False)]


def _build_long_clips(pool: Sequence[Recording], count: int) -> tuple[list[Samples], list[str]]:
    """Few recordings are that long, so consecutive ones are joined."""
    clips: list[Samples] = []
    scripts: list[str] = []
    samples, script = np.zeros(0, np.float32), ""
    for recording in pool:
        if len(joined := np.concatenate([samples, recording.load_samples()])) <= 30 * MODEL_SAMPLE_RATE:
            samples, script = joined, f"{script} {recording.text}."
        if len(samples) >= 25 * MODEL_SAMPLE_RATE:
            clips, scripts, samples, script = [*clips, samples], [*scripts, script.strip()], samples[:0], ""
    return clips[:count], scripts[:count]


def _measure_speed(speech: Path, peer: FasterWhisperPeer) -> Iterator[list[str]]:
    def load_clips(recordings: Sequence[Recording]) -> tuple[list[Samples], list[str]]:
        return [recording.load_samples() for recording in recordings], [recording.text for recording in recordings]

    acted_recordings, read_recordings = load_recordings(speech, "cremad"), load_recordings(speech, "librispeech")
    short = _sample_by_duration(acted_recordings, 2, 5, _TIMED_CLIPS) + _sample_by_duration(
        read_recordings, 2, 5, _TIMED_CLIPS
    )
    sets = {
        "English, 2–5 s": ("en", *load_clips(short)),
        "Japanese, 7–9 s": (
            "ja",
            *load_clips(_sample_by_duration(load_recordings(speech, "jvnv"), 7, 9, _TIMED_CLIPS)),
        ),
        "English, 25–30 s": ("en", *_build_long_clips(read_recordings, _TIMED_CLIPS // 2)),
    }
    for name, (language, clips, scripts) in sets.items():
        standard_seconds = measure_seconds(
            _load_standard_recogniser("small", language).transcribe_clips, clips[: len(clips) // 2]
        ) / (len(clips) // 2)
        takeroom_seconds = measure_seconds(
            _load_fast_recogniser("small", language).transcribe_clips, clips, scripts
        ) / len(clips)
        peer_seconds = peer.measure_seconds_per_clip(clips, language)
        label = f"{name} (n = {len(clips)}, mean {mean(map(len, clips)) / MODEL_SAMPLE_RATE:.1f} s)"
        yield [
            label,
            f"{standard_seconds:.2f}",
            f"{peer_seconds:.2f}",
            f"{takeroom_seconds:.2f}",
            f"{peer_seconds / takeroom_seconds:.1f}",
        ]

    speakers = sorted({recording.row["speaker"] for recording in acted_recordings})[-8:]
    recordings = _sample_by_duration(
        [recording for recording in acted_recordings if recording.row["speaker"] in speakers], 2, 5, _RUN_TAKES
    )
    with tempfile.TemporaryDirectory() as directory:
        takeroom_seconds = measure_seconds(
            run_takeroom, "run", create_project(Path(directory, "run"), "en", to_import_rows(recordings))
        ) / len(recordings)
    # The peer's time hardly varies between short clips.
    peer_seconds = peer.measure_seconds_per_clip(load_clips(recordings[:_TIMED_CLIPS])[0], "en")
    yield [
        f"All of `takeroom run`, {len(recordings)} takes of 2–5 s",
        "",
        f"{peer_seconds:.2f}",
        f"{takeroom_seconds:.2f}",
        f"{peer_seconds / takeroom_seconds:.1f}",
    ]


def _measure_agreement(speech: Path, cache: Path, size: str) -> Iterator[list[object]]:
    cache_path = cache / f"plain-{size}.json"
    cached_transcripts = json.loads(cache_path.read_bytes()) if cache_path.exists() else {}
    for corpus, count in _AGREEMENT_CLIPS.items():
        language, pool = LANGUAGES[corpus], load_recordings(speech, corpus)
        recordings = random.Random(0).sample(pool, count)
        for recording in (recording for recording in recordings if recording.path.name not in cached_transcripts):
            (cached_transcripts[recording.path.name],) = _load_standard_recogniser(size, language).transcribe_clips(
                [recording.load_samples()]
            )
            cache_path.write_text(json.dumps(cached_transcripts))
        clips, scripts = (
            [recording.load_samples() for recording in recordings],
            [recording.text for recording in recordings],
        )
        wrong_scripts = [
            next(other_script for other_script in scripts[index:] + scripts if other_script != script)
            for index, script in enumerate(scripts)
        ]
        # Every other clip is decoded with the wrong script as its draft, which must make no difference.
        drafts = [(wrong_scripts if index % 2 else scripts)[index] for index in range(count)]
        transcripts = (
            [cached_transcripts[recording.path.name] for recording in recordings],
            _load_fast_recogniser(size, language).transcribe_clips(clips, drafts),
        )
        standard_results, fast_results = (_compute_gate_results(scripts, texts, language) for texts in transcripts)
        yield [
            corpus,
            count,
            int((standard_results[:, 1] == fast_results[:, 1]).sum()),
            sum(expected == actual for expected, actual in zip(*transcripts, strict=True)),
            f"{compute_transcript_distance(list(zip(*transcripts, strict=True))):.2%}",
            f"{standard_results[:, 0].mean():.4f} / {fast_results[:, 0].mean():.4f}",
            " / ".join(
                str(int(_compute_gate_results(wrong_scripts, texts, language)[:, 1].sum())) for texts in transcripts
            ),
        ]


def _compute_gate_results(scripts: Sequence[str], transcripts: Sequence[str], language: str) -> np.ndarray:
    """Rows of ratio and pass."""
    rows = []
    for pair in zip(scripts, transcripts, strict=True):
        ratio, tail = metrics.compute_match_ratio(*pair, language), metrics.compute_tail(*pair, language)
        rows.append((ratio, not gate.list_failure_reasons(ratio, tail, False, gate.Thresholds())))
    return np.array(rows)


if __name__ == "__main__":
    typer.run(main)
