"""A message and its stored form."""

import json
from collections.abc import Iterable
from pathlib import PurePath
from typing import TypedDict

from curation.messages.catalog import Template
from curation.messages.formatting import Translatable, format_message, is_translatable


class StoredMessage(TypedDict):
    code: str
    parameters: dict[str, object]


class Message:
    """`code` is `CATALOG.name`. Write it and the English `template` as literals, so that they can be extracted.

    A parameter is text, which is never translated; a number; a path; another message; or a list of these. A template
    formats a list as `{names}`, `{items:sentences}` or `{items:lines}`.
    """

    __slots__ = ("code", "parameters", "template")

    def __init__(self, code: str, template: Template | None, /, **parameters: object) -> None:
        self.code, self.template, self.parameters = code, template, parameters

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and self._serialise() == other._serialise()

    def __hash__(self) -> int:
        return hash(self._serialise())

    def _serialise(self) -> str:
        """Equality uses the stored form, since a parameter may be an exception, which is compared by identity."""
        return json.dumps(encode_message(self), sort_keys=True, default=str)

    def __repr__(self) -> str:
        return f"Message({self.code!r}, {self.parameters!r})"

    def __str__(self) -> str:
        return format_message(self)


def to_message(error: BaseException | Translatable) -> Message:
    """Convert any error. The text of an error from a library or the operating system stays untranslated."""
    if is_translatable(error):
        return Message(error.code, error.template, **error.parameters)
    if isinstance(error, OSError) and error.filename:
        return Message("common.file_error", "{path}: {reason}.", path=str(error.filename), reason=error.strerror)
    if isinstance(error, OSError):
        return Message("common.system_error", "{reason}.", reason=str(error))
    reason = " ".join(str(error).split())
    return Message("common.unexpected_error", "Unexpected {type}: {reason}", type=type(error).__name__, reason=reason)


def wrap_text(text: str) -> Message:
    """Wrap text from outside Takeroom, such as an engine's own warning, where a message is required."""
    return Message("common.verbatim", "{text}", text=text)


def join_sentences(messages: Iterable[Translatable]) -> Message:
    return Message("common.sentences", "{items:sentences}", items=list(messages))


def join_lines(messages: Iterable[Translatable]) -> Message:
    return Message("common.lines", "{items:lines}", items=list(messages))


def encode_message(message: Translatable) -> StoredMessage:
    parameters = {name: _encode_parameter(value) for name, value in message.parameters.items()}
    return {"code": message.code, "parameters": parameters}


def decode_message(stored: StoredMessage) -> Message:
    """The template is looked up in the catalog when the message is formatted."""
    parameters = {name: _decode_parameter(value) for name, value in stored["parameters"].items()}
    return Message(stored["code"], None, **parameters)


def _encode_parameter(value: object) -> object:
    if is_translatable(value):
        return encode_message(value)
    if isinstance(value, list | tuple):
        return [_encode_parameter(item) for item in value]
    return str(value) if isinstance(value, PurePath | BaseException) else value


def _decode_parameter(value: object) -> object:
    if isinstance(value, dict):
        return decode_message({"code": value["code"], "parameters": value["parameters"]})
    return [_decode_parameter(item) for item in value] if isinstance(value, list) else value
