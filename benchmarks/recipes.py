"""The method's comparison on the built-in engine. Only the recipe changes: lines, seeds and baseline do not."""

import tempfile
from itertools import groupby
from pathlib import Path
from statistics import mean
from typing import Any

import typer

from benchmarks.common import create_project, print_table, read_takes, run_takeroom

_LINES = ["The train leaves at seven.", "You left the window open."]


def main(emotions: str = "joy,sadness,anger", seeds: int = 4) -> None:
    names = emotions.split(",")
    with tempfile.TemporaryDirectory() as directory:

        def generate_takes(role: str, *options: str) -> list[dict[str, Any]]:
            rows = [{"text": text, "emotion": emotion, "role": role} for emotion in names for text in _LINES]
            project = create_project(Path(directory, role), "en", rows, engine="kokoro")
            run_takeroom("run", project, "--seeds", seeds, *options)
            return [take for take in read_takes(project) if take["text"] in _LINES]

        # Anchor lines are the ones that are generated directly from the base voice.
        unanchored_takes, anchored_takes = generate_takes("anchor"), generate_takes("corpus", "--auto-anchors")

    passes = groupby((take for take in unanchored_takes if take["gate"] == "pass"), lambda take: take["line"])
    recipes = {
        "First take that passes": [next(takes) for _, takes in passes],
        "Gate, then rank": [take for take in unanchored_takes if take["rank"] == 1],
        "Anchor, gate, rank": [take for take in anchored_takes if take["rank"] == 1],
    }

    def format_means(takes: list[dict[str, Any]], emotion: str) -> str:
        emotion_takes = [take for take in takes if emotion in (take["emotion"], "all")]
        means = (mean(take[name] for take in emotion_takes) for name in ("cosine", "expression"))
        return "{:.3f} ({:.2f})".format(*means) if emotion_takes else "no pass"

    rows = ([emotion, *(format_means(takes, emotion) for takes in recipes.values())] for emotion in [*names, "all"])
    print_table(["Cosine to neutral (expression)", *recipes], rows)


if __name__ == "__main__":
    typer.run(main)
