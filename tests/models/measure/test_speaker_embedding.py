"""Loads the optional speaker encoders from random weights that their libraries saved. Requires their extras."""

import pytest
import torch

from models.measure.speaker_embedding import load_speaker_encoder

ECAPA_HYPERPARAMETERS = """
compute_features: !new:speechbrain.lobes.features.Fbank {n_mels: 80}
mean_var_norm: !new:speechbrain.processing.features.InputNormalization {norm_type: sentence, std_norm: False}
embedding_model: !new:speechbrain.lobes.models.ECAPA_TDNN.ECAPA_TDNN {input_size: 80, lin_neurons: 192}
pretrained_path: speechbrain/spkrec-ecapa-voxceleb
modules:
    compute_features: !ref <compute_features>
    mean_var_norm: !ref <mean_var_norm>
    embedding_model: !ref <embedding_model>
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
    loadables: {embedding_model: !ref <embedding_model>}
    paths: {embedding_model: !ref <pretrained_path>/embedding_model.ckpt}
"""


def test_ecapa_loads_from_a_directory(tmp_path, speech):
    library = pytest.importorskip("speechbrain.lobes.models.ECAPA_TDNN")
    torch.save(library.ECAPA_TDNN(80, lin_neurons=192).state_dict(), tmp_path / "embedding_model.ckpt")
    (tmp_path / "hyperparams.yaml").write_text(ECAPA_HYPERPARAMETERS)
    assert load_speaker_encoder("ecapa", str(tmp_path), "cpu").embed_segments(
        [speech[0][0], speech[0][0][:999]]
    ).shape == (2, 192)


def test_wespeaker_loads_from_a_directory(tmp_path, speech):
    library = pytest.importorskip("pyannote.audio.models.embedding")
    from lightning import __version__
    from pyannote.audio.core.task import Problem, Resolution, Specifications

    model = library.WeSpeakerResNet34()
    model.specifications = Specifications(Problem.REPRESENTATION, Resolution.CHUNK, duration=5.0)
    checkpoint = {"state_dict": model.state_dict(), "pytorch-lightning_version": __version__}
    model.on_save_checkpoint(checkpoint)
    torch.save(checkpoint, tmp_path / "pytorch_model.bin")
    assert load_speaker_encoder("wespeaker", str(tmp_path), "cpu").embed_segments(
        [speech[0][0], speech[0][0][:999]]
    ).shape == (
        2,
        256,
    )
