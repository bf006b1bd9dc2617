"""The validation split. A text stays in one split, whichever speaker says it and however it is spelt."""

import hashlib
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from curation.errors import TakeroomError
from curation.rules.gate import normalise_reading

Assignments = dict[str, bool]  # Whether each key is in the validation set.
_MAX_KEY_LENGTH = 200  # PostgreSQL limits the size of an index entry.
# The dictionary reads some words by their historical spelling, 有り難う as アリガタウ, where "au" is pronounced "o".
_HISTORICAL_AU = re.compile("([アカサタナハマヤラガザダバパャ])ウ")
_A_TO_O = str.maketrans("アカサタナハマヤラガザダバパャ", "オコソトノホモヨロゴゾドボポョ")


@dataclass(frozen=True)
class SplitItem:
    keys: tuple[str, ...]  # The spelling's key, which determines the split, and then the keys of its readings.
    style: Hashable  # The speaker and the emotion.


@dataclass(frozen=True)
class _Group:
    """Items that are connected by shared keys."""

    keys: frozenset[str]
    items: list[SplitItem]


def make_split_keys(text: str, readings: Iterable[str]) -> tuple[str, ...]:
    pronunciations = (
        _HISTORICAL_AU.sub(lambda match: match[1].translate(_A_TO_O), normalise_reading(reading))
        for reading in readings
    )
    keys = [normalise_reading(text) or text, *filter(None, map(normalise_reading, pronunciations))]
    return tuple(dict.fromkeys(key[:_MAX_KEY_LENGTH] for key in keys))


def assign_splits(
    items: Sequence[SplitItem], fraction: float, seed: int, stored: Mapping[str, bool], preferred: Mapping[str, bool]
) -> Assignments:
    """Assign every key. New keys go to validation until it has `fraction` of `items`.

    A `stored` key moves only from validation to train, and only if a style would have no training data: the other
    direction would validate on trained text. New keys follow `preferred`, the assignments of another fraction.
    """

    def get_sort_key(group: _Group) -> tuple[float, bytes]:
        preference = min((preferred[key] for key in group.keys if key in preferred), default=0.5)
        return -preference, min(hashlib.sha256(f"{seed} {item.keys[0]}".encode()).digest() for item in group.items)

    groups = sorted(_group_items(items), key=get_sort_key)
    assignments: Assignments = {}
    new_groups = []
    for group in groups:
        stored_values = [stored[key] for key in group.keys if key in stored]
        assignments |= {key: stored.get(key, min(stored_values, default=False)) for key in group.keys}
        new_groups += [] if stored_values else [group]
    train_counts = Counter(item.style for item in items if not assignments[item.keys[0]])

    for group in reversed(groups):
        if any(not train_counts[item.style] for item in group.items):
            train_counts.update(item.style for item in group.items if assignments[item.keys[0]])
            assignments |= dict.fromkeys(group.keys, False)

    validation_count = len(items) - train_counts.total()
    for group in new_groups:
        style_counts = Counter(item.style for item in group.items)
        if any(count >= train_counts[style] for style, count in style_counts.items()):
            continue
        if validation_count and validation_count + len(group.items) / 2 > fraction * len(items):
            break
        assignments |= dict.fromkeys(group.keys, True)
        train_counts.subtract(style_counts)
        validation_count += len(group.items)

    if validation_count:
        return assignments
    if len(new_groups) < len(groups):
        raise TakeroomError(
            "export.empty_validation_set",
            "The validation set would be empty: every text was in train/ in an earlier export, or is the only one of "
            "its speaker and emotion. Approve more lines, or start a new split with another fraction or split seed.",
        )
    raise TakeroomError(
        "export.too_few_texts",
        "A validation split needs at least two different texts of one speaker and emotion, since train/ must keep "
        "every style. Approve more lines, or export without validation.",
    )


def _group_items(items: Sequence[SplitItem]) -> list[_Group]:
    connected_keys: dict[str, frozenset[str]] = {}
    for keys in {item.keys for item in items}:
        merged_keys = frozenset(keys).union(*(connected_keys.get(key, ()) for key in keys))
        connected_keys |= dict.fromkeys(merged_keys, merged_keys)
    groups = {keys: _Group(keys, []) for keys in connected_keys.values()}
    for item in items:
        groups[connected_keys[item.keys[0]]].items.append(item)
    return list(groups.values())
