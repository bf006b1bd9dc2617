"""Text for users, as a code with parameters. It is stored in that form, and formatted at the interface."""

from curation.messages.formatting import LANGUAGES, Translatable, format_message, mark_label, translate_label
from curation.messages.message import (
    Message,
    StoredMessage,
    decode_message,
    encode_message,
    join_lines,
    join_sentences,
    to_message,
    wrap_text,
)

__all__ = [
    "LANGUAGES",
    "Message",
    "StoredMessage",
    "Translatable",
    "decode_message",
    "encode_message",
    "format_message",
    "join_lines",
    "join_sentences",
    "mark_label",
    "to_message",
    "translate_label",
    "wrap_text",
]
