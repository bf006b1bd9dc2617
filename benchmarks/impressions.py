"""Checks the axes of impression against what is known of acted speech. Their weights were set by hand, not fitted."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import typer
from scipy.stats import mannwhitneyu, spearmanr

from benchmarks import damage, praat
from benchmarks.common import load_recordings, print_table
from curation.rules.directions.impressions import AxisValues, compute_impressions
from curation.rules.features import AcousticFeatures
from models.audio import MODEL_SAMPLE_RATE, Audio
from models.measure.acoustic_features import AcousticFeatureExtractor
from models.measure.speaker_embedding import GE2E

_SYLLABLES = 6  # "It's eleven o'clock", the one sentence that was acted at three intensities.
# For an axis: the readings that should be higher and lower on it, each an emotion and an intensity.
_CONTRASTS = {
    "powerful": (("anger", "3"), ("anger", "1")),
    "restless": (("fear", "3"), ("neutral", "")),
    "tense": (("anger", "3"), ("neutral", "")),
    "bright": (("joy", "3"), ("sadness", "3")),
    "emotional": (("joy", "3"), ("joy", "1")),
}


def main(speech: Path) -> None:
    def measure_impressions(samples: np.ndarray) -> AxisValues:
        result = extractor.extract_features(Audio(samples, MODEL_SAMPLE_RATE))
        return compute_impressions(AcousticFeatures.from_measurement(result.features, result.vectors), _SYLLABLES)

    extractor = AcousticFeatureExtractor("base", GE2E("cpu"), "cpu")
    conditions = {condition for pair in _CONTRASTS.values() for condition in pair}
    impressions_by_condition: dict[tuple[str, str], dict[str, AxisValues]] = defaultdict(dict)
    paired_values, by_sex, roughness_results = [], defaultdict(list), []
    for recording in load_recordings(speech, "cremad"):
        if (
            "eleven" in recording.text
            and (kind := (recording.row["emotion"], recording.row["intensity"])) in conditions
        ):
            values = impressions_by_condition[kind][recording.row["speaker"]] = measure_impressions(
                samples := recording.load_samples()
            )
            paired_values.append((values, praat.measure_prosody(Audio(samples, MODEL_SAMPLE_RATE))))
            if kind[0] == "neutral":
                by_sex[recording.row["sex"]].append(values["feminine"])
                roughness_results.append(
                    measure_impressions(damage.to_clip(damage.add_roughness(samples, 1, np.random.default_rng(0))))[
                        "hoarse"
                    ]
                    > values["hoarse"]
                )

    rows = []
    for axis in ("high", "fast", "emotional"):
        rho = spearmanr(
            *zip(*((values[axis], reference[axis]) for values, reference in paired_values), strict=True),
            nan_policy="omit",
        ).statistic
        rows.append([axis, f"Rank correlation with Praat, {len(paired_values)} clips", f"{rho:.2f}"])
    area = mannwhitneyu(by_sex["F"], by_sex["M"]).statistic / len(by_sex["F"]) / len(by_sex["M"])
    rows.append(["feminine", "The actor's sex, AUC", f"{area:.2f}"])
    rows.append(["hoarse", "Planted roughness over the same clip", f"{np.mean(roughness_results):.0%}"])
    for axis, (higher, lower) in _CONTRASTS.items():
        is_ordered = [
            values[axis] > impressions_by_condition[lower][actor][axis]
            for actor, values in impressions_by_condition[higher].items()
            if actor in impressions_by_condition[lower]
        ]
        names = (
            f"{dict(zip('13', ('mild ', 'strong '), strict=True)).get(level, '')}{name}"
            for name, level in (higher, lower)
        )
        rows.append(
            [axis, " over ".join(names).capitalize() + f", {len(is_ordered)} actors", f"{np.mean(is_ordered):.0%}"]
        )
    print_table(["Axis", "Check", "Result"], rows)


if __name__ == "__main__":
    typer.run(main)
