"""Text for users, in the form that `curation.messages` translates and stores."""

from string import Formatter
from typing import Any, Self


class _EnglishFormatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list | tuple):
            return (" " if format_spec == "sentences" else ", ").join(map(str, value))
        return format(value, format_spec)


class ModelMessage:
    """A code, and an English template with named parameters. Both are literals, so that they can be extracted.

    A template formats a list parameter as `{names}` or `{items:sentences}`.
    """

    def __init__(self, code: str, template: str, /, **parameters: object) -> None:
        self.code, self.template, self.parameters = code, template, parameters

    @classmethod
    def from_message(cls, message: "ModelMessage") -> Self:
        return cls(message.code, message.template, **message.parameters)

    def __str__(self) -> str:
        return _EnglishFormatter().vformat(self.template, (), self.parameters)


def wrap_external_text(text: str) -> ModelMessage:
    """Wrap text from an engine or a server, which is never translated."""
    return ModelMessage("common.verbatim", "{text}", text=text)
