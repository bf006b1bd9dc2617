"""Fits `delivery.safetensors`, on the training speakers only."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from safetensors.numpy import save

from benchmarks.delivery.examples import load_examples
from benchmarks.delivery.fitting import fit_emotion, fit_identity
from models.measure.delivery import DELIVERY_WEIGHTS_PATH


def main(
    speech: Annotated[Path, typer.Argument(help="Holds cremad/, librispeech/, hts/ and jvnv/.")],
    synthetic: Annotated[Path, typer.Option(help="Keeps the generated takes.")] = Path("build/detector/speech"),
    cache: Annotated[Path, typer.Option(help="Keeps the ladders and the features.")] = Path("build/delivery"),
) -> None:
    examples = list(load_examples(speech, synthetic, cache))
    weights = fit_identity(examples) | fit_emotion(examples)
    tensors = {str(name): np.ascontiguousarray(value, np.float16) for name, value in weights.items()}
    DELIVERY_WEIGHTS_PATH.write_bytes(save(tensors))
    print(f"Fitted on {len(examples)} examples of {len({example.row['speaker'] for example in examples})} speakers.")


if __name__ == "__main__":
    typer.run(main)
