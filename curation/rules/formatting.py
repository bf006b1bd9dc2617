"""Lists in messages, which stay short however large the corpus is."""

from collections.abc import Sequence

from curation.messages.message import Message


def truncate_list(items: Sequence[object], limit: int = 12) -> Message:
    """List the first `limit` of `items`, and count the rest."""
    if len(items) <= limit:
        return Message("common.list", "{items}", items=list(items))
    return Message(
        "common.truncated_list", "{items} and {count} more", items=list(items[:limit]), count=len(items) - limit
    )
