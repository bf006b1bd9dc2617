"""Peak memory of `takeroom import` and `takeroom run` on the longest clips that are accepted, with whisper-small.

python -m benchmarks.memory SPEECH [--clips N] [--rate HZ] [--channels N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.common import TAKEROOM_COMMAND, load_recordings, print_table, read_takes, run_takeroom
from models.audio import MODEL_SAMPLE_RATE
from models.audio_formats import MAX_SECONDS


def write_long_clips(speech: Path, directory: Path, clip_count: int, rate: int, channel_count: int) -> None:
    samples = np.concatenate([recording.load_samples() for recording in load_recordings(speech, "librispeech")])
    directory.mkdir()
    for index in range(clip_count):
        clip = np.resize(np.roll(samples, index * MODEL_SAMPLE_RATE), MAX_SECONDS * MODEL_SAMPLE_RATE)
        with soundfile.SoundFile(directory / f"{index}.wav", "w", rate, channel_count) as file:
            for part in np.array_split(soxr.resample(clip, MODEL_SAMPLE_RATE, rate), 100):
                file.write(np.column_stack([part] * channel_count))


def measure_peak_bytes(*arguments: object) -> int:
    """The maximum resident set size of a command. Linux counts this process's own peak in it too, which is lower."""
    if sys.platform == "win32":
        sys.exit("This benchmark needs os.wait4, which Windows lacks.")
    process = subprocess.Popen([*TAKEROOM_COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--clips", type=int, default=2)
    parser.add_argument("--rate", type=int, default=48_000)
    parser.add_argument("--channels", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        clip_directory, project = Path(name, "clips"), Path(name, "project")
        write_long_clips(options.speech, clip_directory, options.clips, options.rate, options.channels)
        run_takeroom("init", project, "--language", "en", "--whisper", "small", "--engine", "none")
        peaks = {
            "import": measure_peak_bytes("import", project, clip_directory),
            "run": measure_peak_bytes("run", project),
        }
        transcribed_count = sum(bool(take["transcript"]) for take in read_takes(project))
    print(f"{transcribed_count} clips of {MAX_SECONDS} s scored, at {options.rate} Hz in {options.channels} channels")
    print_table(["Command", "Peak memory"], [(command, f"{peak / 1e9:.2f} GB") for command, peak in peaks.items()])


if __name__ == "__main__":
    main()
