"""After changing the registry, run this file with TAKEROOM_UPDATE_SNAPSHOT=1 to regenerate the manual's table."""

import os
import re
from pathlib import Path

from curation.rules.flags.registry import FLAGS, FlagName, Severity, get_severity
from curation.rules.review_priority import REASONS, ReviewReason, has_lapsed_approval

MANUAL_PATH = Path(__file__).parents[3] / "docs" / "judgement.md"
TABLE_HEADER = "| Flag | Severity | Meaning |\n|---|---|---|\n"


def format_flag_table():
    return TABLE_HEADER + "".join(
        f"| `{name}` | {definition.severity.name.replace('_', ' ').capitalize()} | {definition.description} |\n"
        for name, definition in FLAGS.items()
    )


def test_manual_has_the_current_table_of_flags():
    manual = MANUAL_PATH.read_text("utf-8")
    table = re.search(re.escape(TABLE_HEADER) + r"(\|.*\n)*", manual)[0]
    if os.environ.get("TAKEROOM_UPDATE_SNAPSHOT"):
        MANUAL_PATH.write_text(manual.replace(table, table := format_flag_table()), "utf-8", newline="\n")
    assert table == format_flag_table(), __doc__


def test_every_flag_and_review_reason_is_defined():
    assert (list(FLAGS), list(REASONS)) == (list(FlagName), list(ReviewReason))


def test_review_reasons_are_in_order_of_descending_weight():
    weights = [definition.weight for definition in REASONS.values()]
    assert weights == sorted(weights, reverse=True)


def test_severity_is_the_highest_among_the_flags():
    assert get_severity([]) is Severity.NONE
    assert all(get_severity([name]) > Severity.NONE for name in FlagName)
    assert get_severity(["pace", "wrong_words"]) is Severity.WRONG_WORDS
    assert get_severity(["wrong_words", "noisy", "pace"]) is Severity.DAMAGE


def test_lapsed_approval_is_read_from_the_stored_reasons():
    assert [has_lapsed_approval(reasons) for reasons in ("stale_approval no_pass", "no_pass", "")] == [
        True,
        False,
        False,
    ]
