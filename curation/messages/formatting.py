"""Formats messages and interface labels in a language."""

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeGuard, cast

from curation.messages.catalog import Template, find_template, get_catalog_name, load_translations

LANGUAGES = ("en", "ja")


class Translatable(Protocol):
    """A `Message`, or an error with a code. `db` and `models` have their own, since they cannot import this package."""

    @property
    def code(self) -> str: ...
    @property
    def template(self) -> Template | None: ...
    @property
    def parameters(self) -> Mapping[str, object]: ...


def is_translatable(value: object) -> TypeGuard[Translatable]:
    return hasattr(value, "code") and hasattr(value, "template") and hasattr(value, "parameters")


def format_message(message: Translatable, language: str = "en") -> str:
    template = message.template or find_template(message.code)
    if template is None:  # A later version stored it.
        return " ".join([message.code, *(f"{name}={value}" for name, value in message.parameters.items())])
    translations = load_translations(get_catalog_name(message.code), language)
    if isinstance(template, str):
        template = translations.pgettext(message.code, template)
    else:
        template = translations.npgettext(message.code, *template, cast(int, message.parameters["count"]))
    return _fill_template(template, message.parameters, language)


def translate_label(label: str, language: str, /, **parameters: object) -> str:
    """Format an interface's own text, which is never stored and so has no code."""
    return _fill_template(load_translations("labels", language).gettext(label), parameters, language)


def mark_label(label: str) -> str:
    """Mark for extraction a label that is translated where it is used."""
    return label


def _fill_template(template: str, parameters: Mapping[str, object], language: str) -> str:
    return template.format_map({name: _format_parameter(value, language) for name, value in parameters.items()})


def _format_parameter(value: object, language: str) -> object:
    if isinstance(value, str | int | float):
        return value
    if is_translatable(value):
        return format_message(value, language)
    if isinstance(value, list | tuple):
        return _ListParameter([str(_format_parameter(item, language)) for item in value], language)
    return value


class _ListParameter:
    def __init__(self, items: Sequence[str], language: str) -> None:
        self._items, self._language = items, language

    def __format__(self, specification: str) -> str:
        if specification == "lines":
            return "\n".join(self._items)
        if specification == "sentences":  # No space follows Japanese punctuation.
            return "".join(item if item.endswith(("。", "？")) else f"{item} " for item in self._items).rstrip(" ")
        from babel.lists import format_list

        return format_list(self._items, "unit" if self._language == "en" else "standard", self._language)
