"""The assignment of texts to train/ and validation/, and its stability across exports."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.errors import TakeroomError
from curation.export import exporter
from curation.export.options import ExportOptions
from curation.rules.validation_split import SplitItem, assign_splits
from db.ledger import LedgerUnwritableError
from tests.support.exports import add_approved_lines, export_corpus
from tests.support.project_builder import ProjectBuilder


def get_split_names(plan):
    return {clip.utterance.text: path.partition("/")[0] for path, clip in plan.clips.items()}


def plan_export(builder, fraction=0.25, seed=0):
    return exporter.plan_export(
        builder.project, builder.directory / "out", ExportOptions("ljspeech", validation=fraction, split_seed=seed)
    )


def export_split(builder, fraction=0.25):
    return export_corpus(builder.project, builder.directory / "out", validation=fraction)


def make_texts(*bounds):
    return [f"Line {index}." for index in range(*bounds)]


ITEMS = st.builds(
    lambda text, style: SplitItem((str(text), f"r{text // 2}"), style), st.integers(0, 40), st.integers(0, 2)
)


@given(st.lists(st.lists(ITEMS, min_size=1, max_size=30), min_size=1, max_size=4), st.floats(0.01, 0.5))
def test_invariants_hold_while_a_corpus_changes(corpora, fraction):
    stored = {}
    for items in corpora:
        with suppress(TakeroomError):
            assignments = assign_splits(items, fraction, 0, stored, {})
            assert assignments == assign_splits(items[::-1], fraction, 0, stored, {})
            assert all(
                assignments[item.keys[0]] == assignments[item.keys[1]] or item.keys[0] in stored for item in items
            )
            assert {item.style for item in items if not assignments[item.keys[0]]} == {item.style for item in items}
            assert any(assignments[item.keys[0]] for item in items)
            moved_keys = [key for key in assignments if stored.get(key, assignments[key]) != assignments[key]]
            trainable_styles = {item.style for item in items if not any(map(stored.get, item.keys))}
            assert not any(assignments[key] for key in moved_keys)
            assert not moved_keys or trainable_styles != {item.style for item in items}
            stored |= assignments


def test_text_stays_in_its_split_as_the_corpus_grows_and_shrinks(builder):
    add_approved_lines(builder, *make_texts(8))
    initial_splits = get_split_names(export_split(builder))
    add_approved_lines(builder, *make_texts(8, 24))
    grown_splits = get_split_names(export_split(builder))
    builder.reject_takes(*range(9, 20))
    shrunk_splits = get_split_names(export_split(builder))
    assert initial_splits.items() <= shrunk_splits.items() <= grown_splits.items()
    assert [[*assignments.values()].count("validation") for assignments in (initial_splits, grown_splits)] == [2, 6]


def test_new_fraction_moves_few_texts_and_preserves_the_first_split(builder):
    add_approved_lines(builder, *make_texts(8))
    export_split(builder)
    add_approved_lines(builder, *make_texts(8, 16))
    quarter_splits, half_plan = get_split_names(export_split(builder)), export_split(builder, 0.5)
    assert [
        split_name for text, split_name in get_split_names(half_plan).items() if split_name != quarter_splits[text]
    ] == ["validation"] * 4
    assert "starts a new split" in str(half_plan.notes[0])
    assert get_split_names(export_split(builder)) == quarter_splits


def test_dry_run_stores_nothing_and_unwritable_ledger_still_exports(builder, monkeypatch):
    def refuse_write():
        raise LedgerUnwritableError("ledger.read_only", "The ledger is read-only.")

    add_approved_lines(builder, *make_texts(4))
    expected = get_split_names(plan_export(builder))
    monkeypatch.setattr(builder.project.ledger, "write", refuse_write)
    plan = export_split(builder)
    assert (get_split_names(plan), plan.split.stored_assignments) == (expected, {})
    assert "not stored" in str(plan.notes[-1])


def test_spellings_of_one_reading_share_a_split(tmp_path):
    builder = ProjectBuilder(tmp_path, "ja")
    pairs = [("有り難う", "ありがとう！"), ("綺麗な花", "きれいな花。"), ("ＯＫです", "okです")]
    add_approved_lines(builder, *(text for pair in pairs for text in pair))
    for seed in range(5):
        assignments = get_split_names(plan_export(builder, 0.4, seed))
        assert sorted(
            {(assignments[first_spelling], assignments[second_spelling]) for first_spelling, second_spelling in pairs}
        ) == [("train",) * 2, ("validation",) * 2]


def test_every_style_stays_in_train(builder):
    add_approved_lines(builder, "Grr.", emotion="anger")
    add_approved_lines(builder, "One.")
    with pytest.raises(TakeroomError, match="two different texts of one speaker and emotion"):
        plan_export(builder)
    add_approved_lines(builder, "Two.", "Three.", "Four.")
    assert {get_split_names(plan_export(builder, 0.5, seed))["Grr."] for seed in range(8)} == {"train"}
    text = next(
        text for text, split_name in get_split_names(export_split(builder, 0.5)).items() if split_name == "validation"
    )
    add_approved_lines(builder, text, emotion="joy")
    plan = export_split(builder, 0.5)
    assert (get_split_names(plan)[text], str(plan.notes[0])[:34]) == ("train", "Lines moved from validation/ to tr")
