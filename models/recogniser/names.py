"""Maps the `whisper` setting to a model source. Importing this module does not import torch."""

import re

from models import hub

# openai-whisper's names -> the suffix of the Hugging Face repository, where "whisper-large" is large-v1.
_REPOSITORY_SUFFIXES = {"large": "large-v3", "turbo": "large-v3-turbo", "large-v1": "large"}


def resolve_whisper_name(name: str) -> str:
    """Return the repository suffix for a size, and any other `name` unchanged. Do not apply it to its own result.

    Measurements are stored under this name, so two sizes share measurements only if they are the same model.
    """
    size, separator, revision = name.partition("@")
    return _REPOSITORY_SUFFIXES.get(size, size) + separator + revision


def expand_whisper_name(name: str) -> str:
    """Return OpenAI's repository for a size, with any `@COMMIT`. A `name` with a slash is a repository or directory."""
    return name if re.search(r"[/\\]", name) else f"openai/whisper-{resolve_whisper_name(name)}"


def get_whisper_source(name: str) -> str:
    """Return the repository or directory of `name`, without a revision."""
    return hub.split_revision(expand_whisper_name(name))[0]
