"""Faults that most of a speaker's takes have.

As damage, they would leave the speaker without a baseline and hide each take's own faults. They become one flag.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from curation.messages.message import Message
from curation.rules.features import AcousticFeatures
from curation.rules.flags.registry import FLAGS, Flag, FlagName
from curation.rules.flags.sound import SOUND_FLAG_NAMES, SOUND_LIMITS, Limits
from curation.rules.speaker_stats import SpeakerStats

# A fault is shared if the speaker's median exceeds `high`. A take then has it above `low`, and it is the take's own
# fault at `margin` above the median.
_LIMITS = SOUND_LIMITS | {
    "artefact": Limits(1.5, 4.5, 7),
    "noise": Limits(0, 2.5, 4),
    "reverberation": Limits(0, 2.5, 4),
    "roughness": Limits(1, 4, 5),
    "clipping": Limits(0.003, 0.015, 0.05),
    "end": Limits(-18, -10, 5),
    "hold": Limits(0.52, 0.56, 0.5),
}
_FLAG_NAMES = SOUND_FLAG_NAMES | {
    "noise": FlagName.NOISY,
    "reverberation": FlagName.ROOM,
    "roughness": FlagName.ROUGH,
    "clipping": FlagName.CLIPPED,
    "end": FlagName.CUT_OFF,
    "hold": FlagName.ELONGATED,
}


class SharedFault(NamedTuple):
    flag_name: FlagName
    fraction: float  # Of the speaker's sampled takes, interpolated between deciles.
    message: Message


def list_shared_faults(stats: SpeakerStats) -> list[SharedFault]:
    faults = {}
    for key in _list_shared_keys(stats):
        deciles, name = stats.fault_deciles[key], _FLAG_NAMES[key]
        fraction = 1 - float(np.interp(_LIMITS[key].low, deciles, np.linspace(0, 1, len(deciles))))
        message = Message(
            "flag.shared_by_speaker",
            "About {fraction:.0%} of the takes have the same fault: {label}.",
            fraction=fraction,
            label=FLAGS[name].label,
        )
        faults[name] = SharedFault(name, fraction, message)
    return [faults[name] for name in _select_names(faults)]


def mark_shared_faults(flags: Sequence[Flag], features: AcousticFeatures, stats: SpeakerStats) -> list[Flag]:
    """Replace the flags of the faults that the take shares with its speaker's other takes by one `shared_fault`."""
    if not (keys := _list_shared_keys(stats)):
        return list(flags)
    scores, flag_names = features.get_fault_scores(), {flag.name for flag in flags}
    keys = [key for key in keys if scores.get(key, -np.inf) > _LIMITS[key].low]
    worse_names = {_FLAG_NAMES[key] for key in keys if scores[key] > stats.get_fault_median(key) + _LIMITS[key].margin}
    shared_scores = {_FLAG_NAMES[key]: scores[key] for key in keys if _FLAG_NAMES[key] not in worse_names & flag_names}
    if not shared_scores:
        return list(flags)
    names = _select_names(shared_scores)
    message = Message(
        "flag.shared_fault",
        "It has what most of this speaker's takes have: {labels}.",
        labels=[FLAGS[name].label for name in names],
    )
    span = next((flag.span for flag in flags if flag.name is names[0]), None) or features.speech_span
    shared_flag = Flag(FlagName.SHARED_FAULT, message, shared_scores[names[0]], span, names)
    return [*(flag for flag in flags if flag.name not in shared_scores), shared_flag]


def _select_names(names: Collection[FlagName]) -> tuple[FlagName, ...]:
    """The general detector also finds the faults that have a flag of their own."""
    return tuple(name for name in names if name is not FlagName.ARTEFACT or len(names) == 1)


def _list_shared_keys(stats: SpeakerStats) -> list[str]:
    return [
        key
        for key, limits in _LIMITS.items()
        if key in stats.fault_deciles and stats.get_fault_median(key) > limits.high
    ]
