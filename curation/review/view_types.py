"""The schema of the line view. The page reads these keys; `ui.rpc` formats each Message and converts each Path."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from curation.messages.message import Message
from curation.rules.features import Span
from curation.rules.flags.registry import FlagName
from curation.rules.preference.features import Weights
from curation.rules.review_priority import ReviewReason
from curation.rules.transcript_diff import DiffSegment
from db.enums import GateResult, LineRole, LineState, TakeDecision


class TakeAudioView(TypedDict):
    """What the page needs to play a take."""

    id: int
    audio: Path
    seconds: float
    gain: float  # The linear factor that normalises its loudness.
    cosine: float | None


class TakeSummaryView(TakeAudioView):
    """A take that is shown without its line."""

    line: int
    text: str
    emotion: str


class FlagView(TypedDict):
    name: FlagName
    message: Message
    value: float | None
    span: Span | None


class WordView(TypedDict):
    """A word of the script. One that was not said has `start == end`."""

    text: str
    start: float
    end: float
    confidence: float
    doubtful: bool


class MismatchView(TypedDict):
    take_id: int
    script: str
    spoken: str
    reason: Message


class AxisChangeView(TypedDict):
    label: Message  # The comparative, such as "faster".
    steps: float
    is_requested: bool  # Whether the direction requested a change on this axis.


class RetakeView(TypedDict):
    index: int  # Its index among the line's retakes, best first.
    fit: float | None
    requested_changes: Sequence[Message]
    change: list[AxisChangeView]
    summary: Message
    warnings: Sequence[Message]


class TakeView(TakeAudioView):
    line: int
    rank: int | None
    seed: str | None
    source: str | None
    parent: int | None
    direction: str | None
    named_neutral: bool
    warning: str | None  # The engine's own text.
    gate: GateResult
    reasons: list[Message]
    flags: list[FlagView]
    transcript: str | None
    diff: list[DiffSegment]
    words: list[WordView] | None  # None until the take has word evidence.
    ratio: float | None
    tail: int | None
    expression: float | None
    decision: TakeDecision | None
    rejection_reason: Message | str | None  # A str is the reviewer's own text.
    mismatch: MismatchView | None
    retake: RetakeView | None
    speech: Span
    waveform: list[int]
    pitch: list[int]


class LineTextView(TypedDict):
    line: int
    text: str
    marked_text: str  # The text with its emoji.


class LastStepView(TypedDict):
    step: str
    reviewer: str


class NoteView(TypedDict):
    text: str | None
    reviewer: str


class PreferenceView(TypedDict):
    weights: Weights  # Those that order `LineView.takes`, for `DecisionContext.shown_weights`.
    default_pick: int | None  # The take that would be the pick without them, if that is another one.
    reasons: list[Message]  # What they favour in the pick, compared with `default_pick`.


class LineView(TypedDict):
    line: int
    role: LineRole
    state: LineState
    version: str  # For `DecisionContext.expected_version`.
    last_step: LastStepView | None
    speaker: str
    emotion: str
    script_id: str | None
    sentences: list[LineTextView]  # One for a corpus line; all competing lines for an anchor.
    draft: bool
    review_reasons: list[ReviewReason]
    takes: list[TakeView]
    preference: PreferenceView
    notes: list[NoteView]
    pending_take_count: int  # The number of takes that wait for generation or measurement.
    planned_take_ids: list[int]  # The ids of the takes that wait for generation.
    failures: list[Message]
    neutral: TakeAudioView | None
    anchor: TakeAudioView | None
    neutral_band: Sequence[float] | None
    generation_blocker: Message | None  # Why no take can be generated for the speaker.
    notice: Message | None
