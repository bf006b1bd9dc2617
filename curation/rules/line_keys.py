"""The key that identifies a line among those of its speaker, emotion and role."""


def build_line_key(script_id: str, text: str) -> str:
    return f"id:{script_id}" if script_id else f"text:{text}"
