"""Whether a generated take was made from inputs that are no longer current."""

from dataclasses import dataclass

from curation.messages.message import Message


@dataclass(frozen=True)
class Recipe:
    """The inputs from which a take is generated."""

    text: str | None
    anchor_id: int | None
    voice: str | None  # Identifies the engine, the voice and the base reference; None for no engine.


def get_stale_reason(take_recipe: Recipe, current_recipe: Recipe) -> Message | None:
    """Return why an unapproved generated take is stale, or None if it is current."""
    if current_recipe.text != take_recipe.text:
        return Message("flag.stale_text", "It was made for another text.")
    if take_recipe.anchor_id not in (None, current_recipe.anchor_id):
        return Message("flag.stale_anchor", "It was made from an anchor that is no longer in use.")
    if current_recipe.voice not in (None, take_recipe.voice):
        return Message("flag.stale_voice", "It was made before the speaker's voice was changed.")
    return None
