"""Fits the bundled weights for expression, faults and voice, on the training speakers only."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from safetensors.numpy import save
from sklearn.linear_model import LogisticRegression
from torch import nn
from torch.nn import functional

from benchmarks.training_data import Example, ProsodyVariant, load_training_examples
from models.measure.predictors import ENVIRONMENT_FAULTS, PREDICTOR_WEIGHTS_PATH, Predictors, normalise_vectors

Weights = dict[str, np.ndarray]

_WHISPER_FEATURES = 2_048
_SIGNAL_FEATURE_WEIGHT = 3  # They are few, so Whisper's features would dominate them.
_DELIVERY_SIZE, _VOICE_SIZE = 32, 192
_STEPS = 700
_PROSODY_LOG_ODDS = 1.2  # A chosen label, not a rating: about half of what acted emotion adds.


def main(
    speech: Annotated[Path, typer.Argument(help="Holds cremad/ and librispeech/, each with a takes.csv.")],
    cache: Annotated[Path, typer.Option(help="Keeps the examples' features.")] = Path("build/bench"),
) -> None:
    examples, prosody_variants = load_training_examples(speech, cache)
    weights = _compute_scaling(examples)
    weights |= _fit_faults(examples) | fit_expression(examples, prosody_variants) | _fit_voice(examples)
    PREDICTOR_WEIGHTS_PATH.write_bytes(
        save({name: np.ascontiguousarray(value, np.float32) for name, value in weights.items()})
    )
    speakers = {example.row["speaker"] for example in examples}
    print(f"Fitted on {len(examples) + len(prosody_variants)} examples of {len(speakers)} speakers.")


def _compute_scaling(examples: Sequence[Example]) -> Weights:
    clean = np.array([example.features.predictor_inputs for example in examples if not example.fault])
    return {"mean": np.nanmean(clean, 0), "spread": np.nanstd(clean, 0)}


def _compute_inputs(examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
    """Weighted features, and the weighting, to be folded into what is fitted on them."""
    rows = Predictors(_compute_scaling(examples)).standardise_features(
        np.array([example.features.predictor_inputs for example in examples])
    )
    emphasis = np.where(np.arange(rows.shape[1]) < _WHISPER_FEATURES, 1, _SIGNAL_FEATURE_WEIGHT).astype(np.float32)
    return rows * emphasis, emphasis[:, None]


def _compute_session_indexes(examples: Sequence[Example]) -> np.ndarray:
    """Return an index for each speaker and recording chain, since each has its own baseline."""
    return np.unique([f"{example.row['speaker']} {example.chain_index}" for example in examples], return_inverse=True)[
        1
    ]


def _fit_faults(examples: Sequence[Example]) -> Weights:
    rows, emphasis = _compute_inputs(examples)
    faults = np.array([example.fault for example in examples])
    fits = [
        LogisticRegression(C=0.003, max_iter=300, class_weight="balanced").fit(rows, faults == name)
        for name in ENVIRONMENT_FAULTS
    ]
    # Roughness is judged by the voice's cycles alone, which leaves little room to learn how it was planted.
    cycles = np.array([example.features.cycle_irregularity for example in examples])
    mean, spread = np.nanmean(cycles[faults == ""], 0), np.nanstd(cycles[faults == ""], 0)
    rough = LogisticRegression(C=0.05, max_iter=500, class_weight="balanced")
    rough.fit(np.nan_to_num((cycles - mean) / spread), faults == "rough")
    return {
        "cycles_mean": mean,
        "rough": rough.coef_[0] / spread,
        "rough_bias": rough.intercept_,
        "faults": emphasis * np.concatenate([fit.coef_ for fit in fits]).T,
        "faults_bias": np.concatenate([fit.intercept_ for fit in fits]),
    }


def fit_expression(
    examples: Sequence[Example], prosody_variants: Sequence[ProsodyVariant], without: str | None = None
) -> Weights:
    """Fit the raters' scores, the order of acted intensities, and the emotion as an auxiliary target.

    A damaged copy has its original's targets, and read speech must score alike whatever its words, which
    keeps four acted sentences from teaching that other words are emotion.
    """
    rows, emphasis = _compute_inputs(examples)
    sessions, emotions = _compute_session_indexes(examples), np.array([example.row["emotion"] for example in examples])
    clean = np.array([not example.fault for example in examples])
    baselines = np.array(
        [rows[(sessions == index) & clean & (emotions == "neutral")].mean(0) for index in np.unique(sessions)]
    )
    changes = torch.from_numpy(rows - baselines[sessions]) / 4
    rated_expression = torch.tensor(
        [
            0.05 if example.row["emotion"] == "neutral" else 1 - float(example.row["share_neutral"])
            for example in examples
        ]
    )
    labels = torch.from_numpy(np.unique(emotions, return_inverse=True)[1])
    usable = np.flatnonzero(emotions != without)
    read_speech_indexes = np.flatnonzero(["intensity" not in example.row for example in examples])
    graded = {
        (sessions[index], emotions[index], int(examples[index].row.get("intensity") or 0)): index
        for index in usable.tolist()
        if clean[index]
    }
    pairs = np.array(
        [
            (index, graded[session, emotion, lower])
            for (session, emotion, level), index in graded.items()
            for lower in range(1, level)
        ]
    )

    originals = {
        (example.row["audio"], example.chain_index): index for index, example in enumerate(examples) if clean[index]
    }
    sources = [originals[example.row["audio"], example.chain_index] for example in prosody_variants]
    general = Predictors(_compute_scaling(examples)).standardise_features(
        np.array([example.features.predictor_inputs for example in prosody_variants])
    )
    variant_changes = torch.from_numpy(general * emphasis.T - baselines[sessions[sources]]) / 4
    gains = _PROSODY_LOG_ODDS * torch.tensor([float(example.strength) for example in prosody_variants])

    torch.manual_seed(0)
    random = np.random.default_rng(0)
    projection = nn.Linear(rows.shape[1], _DELIVERY_SIZE, bias=False)
    hidden, output_layer = nn.Linear(_DELIVERY_SIZE, 64), nn.Linear(64, 2 + int(labels.max()))
    network = nn.Sequential(nn.Dropout(0.5), projection, hidden, nn.Softplus(), nn.Dropout(0.2), output_layer)
    head = [*hidden.parameters(), *output_layer.parameters()]
    optimiser = torch.optim.AdamW(head, weight_decay=0.1)
    optimiser.add_param_group({"params": projection.parameters(), "weight_decay": 12})
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=_STEPS)
    for _ in range(_STEPS):
        batch, (stronger, weaker) = random.choice(usable, 192), random.choice(pairs, 64).T
        logits = network(changes[batch])
        loss = functional.binary_cross_entropy_with_logits(logits[:, 0], rated_expression[batch])
        loss += 0.3 * functional.cross_entropy(logits[:, 1:], labels[batch])
        loss += 0.5 * functional.softplus(2 * (network(changes[weaker]) - network(changes[stronger]))[:, 0]).mean()
        unchanged = network(torch.zeros(48, rows.shape[1]))[:, 0].mean()
        loss += 0.3 * (network(changes[random.choice(read_speech_indexes, 48)])[:, 0] - unchanged).square().mean()
        variant_batch = random.choice(len(prosody_variants), 48)
        predicted_gains = network(variant_changes[variant_batch]) - network(changes[np.take(sources, variant_batch)])
        loss += 0.5 * (predicted_gains[:, 0] - gains[variant_batch]).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    tensors = {
        "hidden": hidden.weight.T,
        "hidden_bias": hidden.bias,
        "out": output_layer.weight[0],
        "out_bias": output_layer.bias[:1],
    }
    delivery = emphasis * projection.weight.detach().numpy().T / 4
    return {"delivery": delivery} | {name: tensor.detach().numpy() for name, tensor in tensors.items()}


def _fit_voice(examples: Sequence[Example]) -> Weights:
    """Whitens the variation within a speaker, emotion and damage included, and keeps the main directions."""
    embeddings = normalise_vectors(np.concatenate([example.features.embeddings for example in examples]))
    sound = np.concatenate([example.features.voice_layer_means for example in examples])
    scale = np.r_[np.ones(embeddings.shape[1]), 0.04 / sound.std(0)]
    rows, sessions = np.c_[embeddings, sound] * scale, np.repeat(_compute_session_indexes(examples), 3)
    within = np.cov(
        (rows - np.array([rows[sessions == session].mean(0) for session in np.unique(sessions)])[sessions]).T
    )
    values, vectors = np.linalg.eigh(within + 0.3 * within.diagonal().mean() * np.eye(len(within)))
    whitening = vectors / np.sqrt(values)
    directions = np.linalg.eigh(np.cov((rows @ whitening).T))[1][:, -_VOICE_SIZE:]
    return {"voice_mean": rows.mean(0) / scale, "voice": scale[:, None] * whitening @ directions}


if __name__ == "__main__":
    typer.run(main)
