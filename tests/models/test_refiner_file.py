import pytest
import torch
from safetensors.torch import load, load_file, save_file

from models.errors import ModelUnavailableError
from models.refiner.flow import BUNDLED_REFINER_PATH, Refiner


def test_refiner_is_saved_with_the_tensor_names_that_it_was_loaded_from():
    expected_tensors = load_file(BUNDLED_REFINER_PATH)
    actual_tensors = load(Refiner.from_file(BUNDLED_REFINER_PATH).to_bytes())
    assert actual_tensors.keys() == expected_tensors.keys()
    assert all(torch.equal(actual_tensors[name], tensor) for name, tensor in expected_tensors.items())


def test_file_with_an_unknown_tensor_is_rejected(tmp_path):
    save_file(load_file(BUNDLED_REFINER_PATH) | {"other": torch.zeros(1)}, path := tmp_path / "refiner.safetensors")
    with pytest.raises(ModelUnavailableError, match="is not a refiner"):
        Refiner.from_file(path)
