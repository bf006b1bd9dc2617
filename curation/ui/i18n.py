"""Formats labels and messages in the language of a page."""

from collections.abc import Iterable
from dataclasses import dataclass

from curation.messages.formatting import Translatable, format_message, translate_label


@dataclass(frozen=True)
class Translator:
    language: str

    def translate(self, label: str, /, **parameters: object) -> str:
        """Look `label` up in the `labels` catalog, and fill in its `{named}` placeholders."""
        return translate_label(label, self.language, **parameters)

    def format_message(self, message: Translatable) -> str:
        return format_message(message, self.language)

    def format_lines(self, messages: Iterable[Translatable]) -> str:
        return "\n".join(map(self.format_message, messages))
