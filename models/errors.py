"""Errors of models and engines, classified by cause: the machine, the audio or the request."""

import re

from models.messages import ModelMessage

# torch, cuDNN and onnxruntime raise RuntimeError or their own types instead of MemoryError.
_OUT_OF_MEMORY_PATTERN = re.compile(
    r"out of memory|(can't|cannot|failed to) allocate|not enough memory|bad.alloc|ALLOC_FAILED", re.I
)
_MAX_REASON_LENGTH = 300


class ModelError(ModelMessage, Exception):
    """An error with a code, which the interface formats in the user's language."""


class ModelUnavailableError(ModelError):
    """A model cannot be loaded. This blocks every take that needs the model, and counts against none."""


class BadAudioError(ModelError):
    """A file contains no usable audio. The message does not name the file; the caller adds the path."""


class RequestRejectedError(ModelError):
    """An engine rejected this request, and a retry would be rejected too."""


class EngineFailedError(ModelError):
    """An engine failed on this request, and a retry may succeed."""


class EngineUnavailableError(ModelUnavailableError):
    """An engine or the model hub is temporarily down or busy."""

    def __init__(self, code: str, template: str, /, has_responded: bool = False, **parameters: object) -> None:
        super().__init__(code, template, **parameters)
        self.has_responded = has_responded  # If False, the URL may be wrong.


class InvalidUrlError(ModelError, ValueError):
    """A server's URL is invalid. It is a `ValueError`, so that pydantic reports it as a validation error."""


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether this process ran out of memory. A server's report about its own memory does not count."""
    if isinstance(error, ModelError):
        return False
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY_PATTERN.search(str(error)))


def summarise_error(error: BaseException) -> ModelMessage:
    """Return a one-line message for `error`. An error from a library is prefixed with its type."""
    if isinstance(error, ModelError):
        return ModelMessage.from_message(error)
    reason = " ".join(str(error).split())[:_MAX_REASON_LENGTH]
    text = f"{type(error).__name__}: {reason}".removesuffix(": ")
    if is_out_of_memory(error):
        return ModelMessage("model.out_of_memory", "Out of memory ({reason}).", reason=text)
    return ModelMessage("common.verbatim", "{text}", text=text)
