"""Maps between the tensor names in a weight file and the attribute names of a torch module."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


def rename_tensors(tensors: Mapping[str, T], new_prefixes: Mapping[str, str]) -> dict[str, T]:
    """Replace the part of each name before its first dot. Raise `KeyError` if `new_prefixes` lacks that part."""
    renamed_tensors = {}
    for name, tensor in tensors.items():
        prefix, separator, suffix = name.partition(".")
        renamed_tensors[new_prefixes[prefix] + separator + suffix] = tensor
    return renamed_tensors
