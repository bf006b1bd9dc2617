"""The steps of a spot check, and what its result must be after any step."""

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import invariant, rule

from curation.errors import TakeroomError
from curation.project.decision_log import DecisionContext
from curation.review import decisions, line_view, spot_check
from curation.scoring.spot_check_results import load_check_result
from db import spot_checks
from tests.stateful.reference_model import Entry
from tests.stateful.review_rules import ReviewRules, indices, reviewers, select_item
from tests.support.project_builder import WHOLE_CLIP


class SpotCheckRules(ReviewRules):
    def start_check(self, reviewer, index):
        """Return the number of a started check, or None if there is nothing to check."""
        choices = spot_check.list_choices(self.project)
        numbers = [*self.model.checks, *([choices["next_number"]] if choices["unchecked_count"] else [])]
        if not numbers:
            return None
        number, context = select_item(numbers, index), DecisionContext(reviewer)
        with self.record_step(reviewer) as entries:
            for _ in range(2):
                spot_check.start_check(self.project, context, number, choices["unchecked_count"])
            entries += (
                [] if ("check", number) in self.model.get_live_keys("start") else [Entry("start", ("check", number))]
            )
        if number not in self.model.checks:
            with self.project.ledger.read() as session:
                take_ids = [take.id for take in spot_checks.list_check_takes(session, number)]
            assert all(self.takes[take_id]["decision"] == "approved" for take_id in take_ids)
            self.model.checks[number] = {take_id: self.model.get_text(take_id) for take_id in take_ids}
        return number

    @rule(reviewer=reviewers, index=indices, answers=st.permutations(["skip", "keep", "reject"]))
    def run_spot_check(self, reviewer, index, answers):
        self.approve_unheard(reviewer, for_anchors=False)
        self.observe_project()
        self.approve_by_id(reviewer, index)
        self.observe_project()
        number = self.start_check(reviewer, index)
        for answer in answers if number else []:
            if not (draws := spot_check.build_view(self.project, number, 0.1)["open_draws"]):
                return
            take_id, version = draws[0]["take"], line_view.build_line_view(self.project, draws[0]["line"])["version"]
            assert take_id == [*self.model.checks[number]][len(self.model.list_draw_faults(number, self.takes))]
            context = DecisionContext(reviewer, version)
            if answer == "skip":
                with pytest.raises(TakeroomError, match="not played"):
                    spot_check.keep_take(self.project, take_id, context, [(0, 0)])
                continue
            with self.record_step(reviewer) as entries:
                for _ in range(2):
                    if answer == "keep":
                        spot_check.keep_take(self.project, take_id, context, WHOLE_CLIP)
                    else:
                        decisions.decide_takes(self.project, [take_id], "reject", context)
                entries.append(Entry(answer, take_id))
            self.observe_project()

    @invariant()
    def check_spot_checks(self):
        if not self.model.checks:
            return
        self.observe_project()
        with self.project.ledger.read() as session:
            started_numbers = spot_checks.list_started_check_numbers(session)
            results = [load_check_result(session, number, "en") for number in self.model.checks]
        assert {("check", number) for number in started_numbers} == self.model.get_live_keys("start")
        for result in results:
            take_ids = [*self.model.checks[result.number]]
            faults = self.model.list_draw_faults(result.number, self.takes)
            assert [take.id for take in result.takes] == take_ids
            assert (result.sample.draw_count, result.sample.fault_count) == (len(faults), sum(faults))
            assert result.sample.covered_count <= sum(
                self.takes.get(take_id, {}).get("decision") == "approved"
                and not self.model.is_edited(result.number, take_id)
                for take_id in take_ids
            )
