"""Rebuilds the fault detector's weights."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import torch
import typer
from safetensors.torch import save

from benchmarks.detector.shards import build_shard
from benchmarks.detector.sources import list_validation_speakers
from benchmarks.detector.synthesis import generate_training_takes
from benchmarks.detector.training import train_detector
from models.measure.fault_detector import DETECTOR_WEIGHTS_PATH

_SHARD_COUNT = 44


def main(
    speech: Annotated[Path, typer.Argument(help="Holds cremad/, librispeech/, jvnv/ and hts/, each with a takes.csv.")],
    cache: Annotated[Path, typer.Option(help="Keeps the generated takes and the examples.")] = Path("build/bench"),
) -> None:
    generate_training_takes(cache / "speech")
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=torch.set_num_threads, initargs=(1,)) as pool:
        paths = list(pool.map(partial(build_shard, speech, cache), range(_SHARD_COUNT)))
    validation_speakers = list_validation_speakers(speech)
    examples = [
        example
        for path in paths
        for example in pickle.loads(path.read_bytes())
        if example.recording.row["speaker"] not in validation_speakers
    ]
    tensors = train_detector(examples).state_dict()
    DETECTOR_WEIGHTS_PATH.write_bytes(save({name: tensor.half().contiguous() for name, tensor in tensors.items()}))
    print(f"Trained on {len(examples)} examples.")


if __name__ == "__main__":
    typer.run(main)
