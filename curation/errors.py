"""The error that users see."""

from typing import Self

from curation.messages.catalog import Template
from curation.messages.formatting import Translatable, format_message


class TakeroomError(Exception):
    """Takes the arguments of a `Message`, which names the location, the value, the cause and the remedy."""

    def __init__(self, code: str, template: Template | None, /, **parameters: object) -> None:
        super().__init__(code, template)
        self.code, self.template, self.parameters = code, template, parameters

    @classmethod
    def from_message(cls, message: Translatable) -> Self:
        return cls(message.code, message.template, **message.parameters)

    def __str__(self) -> str:
        return format_message(self)
