"""A project whose reviewer prefers low pitch, while the default ranking picks the highest."""

TAKES_PER_LINE = 3


def import_lines(builder, line_count, is_reversed=False, **features):
    """In script order, line N has takes 3N - 2, 3N - 1 and 3N, of high, low and medium pitch and falling expression."""
    rows = [
        {"text": text, "emotion": "joy", "audio": builder.write_clip(text, expression, 0.3, pitch_st=pitch, **features)}
        for text in (f"We won {number} games." for number in range(1, line_count + 1))
        for expression, pitch in [(0.9, 11), (0.8, 8), (0.7, 10)]
    ]
    neutral_rows = [{"text": "It is noon.", "emotion": "neutral", "audio": builder.write_clip("It is noon.")}]
    builder.import_rows(*(rows + neutral_rows)[:: -1 if is_reversed else 1])
    builder.run_worker()


def get_take_ids(line_id):
    """Return the ids of the takes with high, low and medium pitch."""
    return range(TAKES_PER_LINE * (line_id - 1) + 1, TAKES_PER_LINE * line_id + 1)


def approve_low_pitch(builder, line_ids):
    builder.approve_takes(*(get_take_ids(line_id)[1] for line_id in line_ids))
