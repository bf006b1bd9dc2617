"""What a project should hold, worked out from the user's steps alone. It imports nothing from Takeroom."""

import re
from dataclasses import dataclass, field, replace


def get_words(text):
    return re.findall(r"[a-z]+", text.lower())


@dataclass(frozen=True)
class TakeRecord:
    line_id: int
    sound_id: int  # The same for the same samples, in any file.
    spoken_text: str
    transcript: str


@dataclass
class Entry:
    """`key` is a take id for approve, reject and keep, a speaker id and a flag name for accept and withdraw, and a
    key of `ReferenceModel.values` for set.
    """

    action: str
    key: object
    before: object = None
    after: object = None  # For an approval, the text that it is for.
    status: str = "live"  # Or undone, or skipped.


@dataclass
class Step:
    reviewer: str
    entries: list


@dataclass
class ReferenceModel:
    takes: dict = field(default_factory=dict)
    slots: dict = field(default_factory=dict)  # By line id. Lines with one slot compete for one approval.
    corpus_line_ids: set = field(default_factory=set)
    values: dict = field(default_factory=dict)  # Texts, neutral marks and settings.
    reclaimed_ids: set = field(default_factory=set)
    steps: list = field(default_factory=list)
    checks: dict = field(default_factory=dict)  # By number: the initial text by take id, in the order of the draws.

    def get_text(self, take_id):
        return self.values["text", self.takes[take_id].line_id]

    def add_step(self, reviewer, *entries):
        for entry in entries:
            if entry.action == "set":
                entry.before, self.values[entry.key] = self.values.get(entry.key), entry.after
        if entries:
            self.steps.append(Step(reviewer, list(entries)))

    def move_take(self, take_id, line_id):
        """An import may give a take to the line that has its new text, unless someone has decided on it."""
        if self.takes[take_id].line_id != line_id:
            assert all(entry.key != take_id for step in self.steps for entry in step.entries)
            self.takes[take_id] = replace(self.takes[take_id], line_id=line_id)

    def undo(self, reviewer):
        """Returns the step that is undone, or None if undo is refused."""
        for step in reversed(self.steps):
            entries = [entry for entry in step.entries if entry.status == "live"]
            if step.reviewer != reviewer or not entries:
                continue
            for entry in entries:
                entry.status = "skipped" if self._is_irreversible(entry) else "undone"
                if entry.action == "set" and entry.status == "undone":
                    self.values[entry.key] = entry.before
            if any(entry.status == "undone" for entry in entries):
                return step
            if any(entry.action == "set" for entry in entries):
                return None
        return None

    def _is_irreversible(self, entry):
        if entry.action == "reject":
            return entry.key in self.reclaimed_ids
        return entry.action == "set" and entry.key[0] != "neutral" and self.values[entry.key] != entry.after

    def get_live_keys(self, action):
        entries = (entry for step in self.steps for entry in step.entries)
        return {entry.key for entry in entries if entry.action == action and entry.status == "live"}

    def is_edited(self, check_number, take_id):
        return get_words(self.get_text(take_id)) != get_words(self.checks[check_number][take_id])

    def list_draw_faults(self, check_number, scored_ids):
        """Whether each draw is a fault, up to the first that has no answer."""
        decisions, kept_ids, faults = self.get_decisions(scored_ids), self.get_live_keys("keep"), []
        for take_id in self.checks[check_number]:
            is_rejected = decisions.get(take_id, "rejected") == "rejected"
            if not (is_rejected or take_id in kept_ids or self.is_edited(check_number, take_id)):
                break
            faults.append(is_rejected or take_id not in kept_ids)
        return faults

    def get_acceptances(self):
        """The accepting reviewer, by speaker id and flag name."""
        reviewers = {
            entry.key: step.reviewer if entry.action == "accept" else None
            for step in self.steps
            for entry in step.entries
            if entry.action in ("accept", "withdraw") and entry.status == "live"
        }
        return {key: reviewer for key, reviewer in reviewers.items() if reviewer}

    def get_decisions(self, scored_ids):
        """ "approved", "rejected" or None, for each take that has audio."""
        approvals, rejection_times = {}, {}  # By slot, and by take id.
        for time, entry in enumerate(entry for step in self.steps for entry in step.entries):
            if entry.action not in ("approve", "reject") or entry.status == "undone":
                continue
            slot = self.slots[self.takes[entry.key].line_id]
            if entry.action == "approve":
                approvals[slot] = entry.key, time, entry.after
                rejection_times.pop(entry.key, None)
            else:
                rejection_times[entry.key] = time
                if approvals.get(slot, [None])[0] == entry.key:
                    del approvals[slot]

        rejected_sounds = {self.takes[take_id].sound_id for take_id in rejection_times}
        decisions = {
            take_id: "rejected" if take.sound_id in rejected_sounds else None
            for take_id, take in self.takes.items()
            if take_id not in self.reclaimed_ids
        }
        corpus_times = {
            take_id: time
            for take_id, time, _ in approvals.values()
            if self.takes[take_id].line_id in self.corpus_line_ids and take_id in decisions
        }
        for take_id, time, approved_text in approvals.values():
            take = self.takes[take_id]
            competing_ids = [*rejection_times.items(), *(corpus_times.items() if take_id in corpus_times else [])]
            if take_id in decisions and not any(
                other_time > time and self.takes[other_id].sound_id == take.sound_id
                for other_id, other_time in competing_ids
            ):
                known_texts = [approved_text, *([take.transcript] if take_id in scored_ids else [])]
                says_text = get_words(self.get_text(take_id)) in map(get_words, known_texts)
                decisions[take_id] = "approved" if says_text else None
        return decisions
