"""The evidence that a take has another emotion than its line: from the speaker's takes, and from a classifier."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from curation.rules.emotion_stats import EmotionMean, EmotionStats, compute_distances
from curation.rules.emotions import get_emotion_family, needs_anchor
from curation.rules.features import MeasuredTake

_MIN_TAKE_COUNT = 2  # For another emotion to be compared with.
# The take counts at which an emotion has half of its full weight in the speaker's mean, and at which the speaker's own
# version of an emotion counts as much as the actors' version.
_SPEAKER_MEAN_HALF_COUNT, _OWN_VERSION_HALF_COUNT = 2, 24
_MAX_CLASSIFIER_LOG_ODDS = 1.0
# How much nearer to another emotion a take of a steady voice may be. An actor's readings overlap far more.
_MAX_RELATIVE_EXCESS, _STEADY_VARIANCE = 0.25, 0.23
_LOG_ODDS_PER_THRESHOLD = 4.0


class EmotionClassifier(NamedTuple):
    """Fitted on actors. Its classes are `families`, then the strong form of each but the last, which is neutral."""

    families: Sequence[str]
    family_means: np.ndarray
    weight: np.ndarray
    bias: np.ndarray


class OtherEmotion(NamedTuple):
    name: str
    score: float  # Roughly in log odds. `off_emotion` is raised above 0.


def find_other_emotion(take: MeasuredTake, stats: EmotionStats, classifier: EmotionClassifier) -> OtherEmotion | None:
    """Return the other emotion with the strongest evidence, or None if there is nothing to compare `take` with."""
    if (vector := take.features.emotion_vector) is None or not take.emotion:
        return None
    means = stats.list_means(take)
    results = (
        _compare_with_speaker(take, vector, means, stats.variance),
        _classify_take(take, vector, means, classifier),
    )
    return max(filter(None, results), key=attrgetter("score"), default=None)


def _compare_with_speaker(
    take: MeasuredTake, vector: np.ndarray, means: dict[str, EmotionMean], variance: float
) -> OtherEmotion | None:
    """This needs no knowledge of the emotions, so it serves any name."""
    family = get_emotion_family(take.emotion)
    names = [
        name
        for name, mean in means.items()
        if needs_anchor(name) and get_emotion_family(name) != family and mean.take_count >= _MIN_TAKE_COUNT
    ]
    if not names or take.emotion not in means:
        return None
    distances = compute_distances(vector, means)
    name = min(names, key=distances.__getitem__)
    excess = (distances[take.emotion] - distances[name]) / (variance + distances[name])
    threshold = _MAX_RELATIVE_EXCESS * max(1, variance / _STEADY_VARIANCE) ** 1.5
    threshold *= 1 + 1 / means[take.emotion].take_count ** 2  # The mean of one or two takes is uncertain.
    return OtherEmotion(name, _LOG_ODDS_PER_THRESHOLD * (excess / threshold - 1))


def _classify_take(
    take: MeasuredTake, vector: np.ndarray, means: Mapping[str, EmotionMean], classifier: EmotionClassifier
) -> OtherEmotion | None:
    """Weigh the strong forms of the other emotions against any form of the line's, if the classifier knows that."""
    families = classifier.families
    family_indexes = {
        name: families.index(family)
        for name in (*means, take.emotion)
        if name and (family := get_emotion_family(name)) in families
    }
    names = [name for name in means if name in family_indexes]
    if take.emotion not in family_indexes or not names:
        return None
    # The classifier needs the speaker's mean over all emotions, of which each of their emotions gives an estimate.
    estimates = np.array([means[name].vector - classifier.family_means[family_indexes[name]] for name in names])
    counts = np.array([means[name].take_count for name in names])
    weights = counts / (counts + _SPEAKER_MEAN_HALF_COUNT)
    speaker_mean = weights @ estimates / weights.sum()
    if take.emotion in means:
        index = names.index(take.emotion)
        speaker_mean += counts[index] / (counts[index] + _OWN_VERSION_HALF_COUNT) * (estimates[index] - speaker_mean)
    logits = (vector - speaker_mean) @ classifier.weight + classifier.bias
    own_index = family_indexes[take.emotion]
    other_logits = np.where(np.arange(len(families) - 1) == own_index, -np.inf, logits[len(families) :])
    log_odds = np.logaddexp.reduce(other_logits) - np.logaddexp.reduce(logits[own_index :: len(families)])
    return OtherEmotion(families[int(other_logits.argmax())], float(log_odds) - _MAX_CLASSIFIER_LOG_ODDS)
