"""Random walks over the public use cases. `python -m benchmarks.promises` runs longer ones, with other seeds."""

import os

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, run_state_machine_as_test

from curation.rules.preference import fitting
from curation.scoring import sampling
from tests.stateful.faulty_models import SHARED_FINDINGS
from tests.stateful.project_machine import ProjectMachine
from tests.stateful.review_rules import TEXTS
from tests.stateful.spot_check_rules import SpotCheckRules
from tests.stateful.storage_rules import StorageRules

STEPS_PER_WALK = 40


class PromiseMachine(SpotCheckRules, StorageRules):
    @initialize(findings=st.sampled_from([{}, {}, SHARED_FINDINGS["hum"]]), has_spot_check=st.booleans())
    def fill_project(self, findings, has_spot_check):
        self.models.shared_findings = findings
        script = [{"id": 1, "text": TEXTS[0]}, {"id": 2, "text": TEXTS[4], "emotion": "joy"}]
        self.import_rows(*script, {"text": "Yes, at last!", "emotion": "joy", "role": "anchor"}, name="script.csv")
        for clip_seed, emotion in enumerate(["neutral", "neutral", "neutral", "joy", "joy"]):
            self.import_new_audio(TEXTS[0], emotion, "", clip_seed, has_copy=clip_seed == 4)
        self.run_worker(None, 0)
        if has_spot_check:
            self.observe_project()
            self.run_spot_check("first", 0, ["skip", "keep"])


def test_no_sequence_of_steps_breaks_a_promise(monkeypatch, record_property):
    # Small samples, so that takes enter and leave them in a small project.
    monkeypatch.setattr(sampling, "MAX_TAKES_PER_EMOTION", 3)
    monkeypatch.setattr(sampling, "MAX_BASELINE_TAKES", 2)
    # The learned preference is fitted often, and always used.
    monkeypatch.setattr(fitting, "_FIT_COUNTS", (1, 2, 3, 5))
    monkeypatch.setattr(fitting.Preference, "active_weights", property(lambda preference: preference.weights))
    walk_settings = settings(
        max_examples=int(os.environ.get("TAKEROOM_WALKS", "10")),
        stateful_step_count=STEPS_PER_WALK,
        phases=[Phase.generate],  # Shrinking would take many minutes.
        suppress_health_check=list(HealthCheck),
    )
    machine = seed(int(os.environ.get("TAKEROOM_WALK_SEED", "0")))(PromiseMachine)
    try:
        run_state_machine_as_test(machine, settings=walk_settings)
    finally:
        record_property("steps", ProjectMachine.checked_step_count)
