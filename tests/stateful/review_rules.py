"""The steps of two reviewers, from pages that may be out of date and from the command line."""

from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import rule

from curation import scheduler
from curation.errors import TakeroomError
from curation.project.decision_log import DecisionContext, OutdatedViewError
from curation.project.settings_changes import change_settings
from curation.review import anchors, bulk, decisions, fault_acceptance, line_view, preference, speakers, thresholds
from curation.review.undo import undo_step
from curation.rules.gate import Thresholds
from curation.worker import status
from db.tables import Measurement
from tests.stateful.faulty_models import ENCODER_SWINGS, OTHER_WORDS, SHARED_FINDINGS
from tests.stateful.project_machine import ProjectMachine
from tests.stateful.reference_model import Entry, get_words
from tests.support.project_builder import WHOLE_CLIP

TEXTS = [
    "She sells flowers.",
    "She sells, Flowers!",
    "She sells roses.",
    "She sells flower.",
    "We won the match.",
    OTHER_WORDS,
]
reviewers = st.sampled_from(["first", "second"])
texts = st.sampled_from(TEXTS)
indices = st.integers(0, 40)
limits = st.sampled_from([(0.82, 0.7), (1.0, 1.0), (0.5, 0.4)])


def select_item(items, index):
    return sorted(items)[index % len(items)]


class ReviewRules(ProjectMachine):
    @contextmanager
    def record_step(self, reviewer):
        """Give the model the entries that the block appends, and check that the ledger names their reviewer."""
        entries, state = [], self.read_state()
        yield entries
        self.model.add_step(reviewer, *entries)
        if entries:
            self.snapshots.append((self.model.steps[-1], state))
            assert self.builder.list_decisions()[-1].reviewer == reviewer

    def list_twin_ids(self):
        sound_counts = Counter(self.model.takes[take_id].sound_id for take_id in self.takes)
        return [take_id for take_id in self.takes if sound_counts[self.model.takes[take_id].sound_id] > 1]

    def select_take_id(self, index):
        """Odd indices choose among the takes that are decided, stale or doubled, where steps interact."""
        decided_ids = [take_id for take_id, take in self.takes.items() if take["decision"] or "stale" in take["flags"]]
        focus_ids = {*decided_ids, *self.list_twin_ids()} if index % 2 else None
        return select_item(focus_ids or self.takes, index // 2)

    def build_approval(self, take_id, confirms_draft):
        line = self.lines[self.takes[take_id]["line"]]
        edit = [Entry("set", ("text", line.id), after=line.text)] if confirms_draft and line.draft and line.text else []
        return [*edit, Entry("approve", take_id, after=line.text)]

    @rule(reviewer=reviewers, index=indices)
    def approve_by_id(self, reviewer, index):
        take_id = self.select_take_id(index)
        with self.record_step(reviewer) as entries:
            decisions.decide_takes(self.project, [take_id], "approve", DecisionContext(reviewer), accept_mismatch=True)
            entries += self.build_approval(take_id, confirms_draft=False)

    @rule(reviewer=reviewers, index=indices, plays_to_end=st.booleans())
    def approve_in_page(self, reviewer, index, plays_to_end):
        take = self.takes[self.select_take_id(index)]
        context = DecisionContext(reviewer, line_view.build_line_view(self.project, take["line"])["version"])
        is_wrong = get_words(self.model.takes[take["id"]].spoken_text) != get_words(take["text"])
        must_confirm = (is_wrong and take["gate"] != "unchecked") or "stale" in take["flags"]
        played = WHOLE_CLIP if plays_to_end else [(0, 0)]
        if must_confirm and take["decision"] != "approved":
            with pytest.raises(decisions.TextMismatchError):
                decisions.decide_takes(self.project, [take["id"]], "approve", context, played)
            return
        with self.record_step(reviewer) as entries:
            for _ in range(2):  # A page sends a step again if it gets no answer.
                decisions.decide_takes(self.project, [take["id"]], "approve", context, played, accept_mismatch=True)
            entries += self.build_approval(take["id"], confirms_draft=True)
        assert self.builder.list_decisions()[-1].heard == plays_to_end

    @rule(reviewer=reviewers, index=indices, text=texts)
    def approve_and_edit(self, reviewer, index, text):
        self.approve_by_id(reviewer, index)
        line_id = self.takes[self.model.steps[-1].entries[-1].key]["line"]
        self.observe_project()
        with self.record_step(reviewer) as entries:
            decisions.set_line_text(self.project, line_id, text, DecisionContext(reviewer))
            entries.append(Entry("set", ("text", line_id), after=text))

    @rule(reviewer=reviewers, actions=st.lists(st.sampled_from(["approve", "reject"]), min_size=2, max_size=3))
    def decide_on_twins(self, reviewer, actions):
        self.snapshots.clear()
        for take_id, action in zip(self.list_twin_ids(), actions, strict=False):
            decisions.decide_takes(self.project, [take_id], action, DecisionContext(reviewer), accept_mismatch=True)
            self.model.add_step(reviewer, Entry(action, take_id, after=self.takes[take_id]["text"]))

    @rule(reviewer=reviewers, index=indices)
    def reject_take(self, reviewer, index):
        take_id = self.select_take_id(index)
        with self.record_step(reviewer) as entries:
            decisions.decide_takes(self.project, [take_id], "reject", DecisionContext(reviewer))
            entries.append(Entry("reject", take_id))

    @rule(reviewer=reviewers, index=indices, text=texts, prefers_approved=st.booleans())
    def edit_text(self, reviewer, index, text, prefers_approved):
        approved_ids = [line.id for line in self.lines.values() if line.state == "approved" and prefers_approved]
        line_id = select_item(approved_ids or self.lines, index)
        with self.record_step(reviewer) as entries:
            decisions.set_line_text(self.project, line_id, text, DecisionContext(reviewer))
            entries.append(Entry("set", ("text", line_id), after=text))

    @rule(index=indices, action=st.sampled_from(["approve", "reject", "edit"]))
    def decide_from_outdated_page(self, index, action):
        take = self.takes[self.select_take_id(index)]
        context = DecisionContext("second", line_view.build_line_view(self.project, take["line"])["version"])
        self.reject_take("first", index)
        with pytest.raises(OutdatedViewError):
            if action == "edit":
                decisions.set_line_text(self.project, take["line"], TEXTS[0], context)
            else:
                decisions.decide_takes(self.project, [take["id"]], action, context, accept_mismatch=True)

    @rule(reviewer=reviewers, for_anchors=st.booleans())
    def approve_unheard(self, reviewer, for_anchors):
        old_takes, decision_count = self.takes, len(self.builder.list_decisions())
        with self.record_step(reviewer) as entries:
            (anchors.approve_best_anchors if for_anchors else bulk.approve_picks)(self.project, reviewer)
            for decision in self.builder.list_decisions()[decision_count:]:
                take, sound = old_takes[decision.take_id], self.model.takes[decision.take_id]
                assert (take["gate"], take["decision"], decision.heard) == ("pass", None, False)
                assert take["flags"] in ([], ["shared_fault"])
                assert self.list_shared_fault_keys(take) <= self.model.get_acceptances().keys()
                assert get_words(sound.spoken_text) == get_words(take["text"])
                assert take["words"]
                entries.append(Entry("approve", take["id"], after=take["text"]))

    def list_shared_fault_keys(self, take):
        """Read the faults from the take's measurement, which must be complete."""
        with self.project.ledger.read() as session:
            key = Path(take["audio"]).stem, self.project.settings.measured_with
            sound = session.get_one(Measurement, key).features["sound"]
        return {
            (self.lines[take["line"]].speaker_id, name)
            for name, findings in SHARED_FINDINGS.items()
            if all(sound[finding][0] == value for finding, value in findings.items())
        }

    @rule(reviewer=reviewers, index=indices, flag_name=st.sampled_from(sorted(SHARED_FINDINGS)))
    def toggle_acceptance(self, reviewer, index, flag_name):
        profile = (profiles := speakers.list_speaker_profiles(self.project))[index % len(profiles)]
        key, arguments = (profile.id, flag_name), (self.project, DecisionContext(reviewer), profile.name, flag_name)
        is_accepted = key in self.model.get_acceptances()
        can_accept = not is_accepted and flag_name in {fault.flag_name for fault in profile.shared_faults}
        with pytest.raises(TakeroomError):
            (fault_acceptance.withdraw_acceptance if can_accept else fault_acceptance.accept_fault)(*arguments)
        if is_accepted or can_accept:
            with self.record_step(reviewer) as entries:
                (fault_acceptance.accept_fault if can_accept else fault_acceptance.withdraw_acceptance)(*arguments)
                entries.append(Entry("accept" if can_accept else "withdraw", key))
        if can_accept:
            self.observe_project()
            self.approve_unheard(reviewer, for_anchors=False)

    @rule(reviewer=reviewers, index=indices)
    def use_take_as_anchor(self, reviewer, index):
        take = self.takes[self.select_take_id(index)]
        try:
            anchors.set_anchor_from_take(
                self.project, take["speaker"], "joy", take["id"], reviewer, accept_mismatch=True
            )
        except TakeroomError as error:
            assert "was rejected" in str(error) or "no text yet" in str(error)
            return
        self.snapshots.clear()  # The anchor's own take stays after an undo.
        self.observe_project()
        anchor_id = self.builder.list_decisions()[-1].take_id
        self.model.add_step(reviewer, Entry("approve", anchor_id, after=self.takes[anchor_id]["text"]))

    @rule(reviewer=reviewers, index=indices)
    def toggle_neutral(self, reviewer, index):
        key = "neutral", self.select_take_id(index)
        with self.record_step(reviewer) as entries:
            try:
                speakers.mark_takes_neutral(
                    self.project, [key[1]], DecisionContext(reviewer), not self.model.values.get(key)
                )
            except TakeroomError as error:
                assert "cannot be neutral" in str(error)
            else:
                entries.append(Entry("set", key, after=not self.model.values.get(key)))

    @rule(reviewer=reviewers, new_limits=limits, seen_limits=limits)
    def change_gate(self, reviewer, new_limits, seen_limits):
        new, seen = (Thresholds(ratio, 2, without_tail) for ratio, without_tail in (new_limits, seen_limits))
        if seen_limits != self.model.values["gate",]:
            with pytest.raises(OutdatedViewError):
                thresholds.apply_thresholds(self.project, new, DecisionContext(reviewer), seen)
            return
        with self.record_step(reviewer) as entries:
            thresholds.apply_thresholds(self.project, new, DecisionContext(reviewer), seen)
            entries += [Entry("set", ("gate",), after=new_limits)] if new_limits != seen_limits else []

    @rule(reviewer=reviewers)
    def change_encoder(self, reviewer):
        encoder = next(name for name in ENCODER_SWINGS if name != self.model.values["encoder",])
        with self.record_step(reviewer) as entries:
            change_settings(self.project, DecisionContext(reviewer), {("feature_encoder",): encoder})
            entries.append(Entry("set", ("encoder",), after=encoder))

    @rule(reviewer=reviewers)
    def toggle_preference(self, reviewer):
        is_off = not self.model.values.get(("preference_off",))
        with self.record_step(reviewer) as entries:
            preference.set_preference_enabled(self.project, not is_off, DecisionContext(reviewer))
            entries.append(Entry("set", ("preference_off",), after=is_off or None))

    @rule(reviewer=reviewers)
    def override_picks(self, reviewer):
        """Several choices at once, so that a walk reaches a fit of the preference."""
        self.snapshots.clear()
        for take in [take for take in self.takes.values() if take["rank"] == 2 and take["role"] == "corpus"][:3]:
            decisions.decide_takes(
                self.project, [take["id"]], "approve", DecisionContext(reviewer), accept_mismatch=True
            )
            self.model.add_step(reviewer, Entry("approve", take["id"], after=take["text"]))

    @rule(reviewer=reviewers)
    def change_voice(self, reviewer):
        voice = None if self.model.values.get(("voice",)) else "another"
        with self.record_step(reviewer) as entries:
            speakers.configure_speaker(self.project, DecisionContext(reviewer), "default", voice=voice or "")
            entries.append(Entry("set", ("voice",), after=voice))

    @rule(reviewer=reviewers, new_limits=limits)
    def cancel_work_and_change_settings(self, reviewer, new_limits):
        status.cancel_planned_work(self.project)
        take_count = status.get_status(self.project).take_count
        self.change_voice(reviewer)
        self.observe_project()
        self.change_gate(reviewer, new_limits, self.model.values["gate",])
        while scheduler.schedule_changed_lines(self.project):  # As the app's worker does.
            pass
        assert status.get_status(self.project).take_count == take_count

    @rule(reviewer=reviewers)
    def undo_own_step(self, reviewer):
        if (step := self.model.undo(reviewer)) is None:
            with pytest.raises(TakeroomError, match=r"nothing to undo|changed again"):
                undo_step(self.project, DecisionContext(reviewer))
            return
        undo_step(self.project, DecisionContext(reviewer))
        self.observe_project()
        if self.snapshots and self.snapshots[-1][0] is step:
            assert self.read_state() == self.snapshots.pop()[1]
        else:
            self.snapshots.clear()

    @rule()
    def undo_last_step(self):
        self.undo_own_step(self.snapshots[-1][0].reviewer if self.snapshots else "first")
