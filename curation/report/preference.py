"""The state of the learned preference, and its agreement with the reviewer on held-out lines."""

from curation.messages.message import Message, join_sentences
from curation.project.project import Project
from curation.report.schema import PreferenceSection, PreferenceState
from curation.rules.preference.features import describe_weights
from curation.rules.preference.fitting import Preference, get_fit_counts
from curation.scoring.preference_store import load_preference
from db.preference import count_choices

_STATE_MESSAGES = {
    PreferenceState.OFF: Message("preference.state_off", "Switched off: the default ranking is used."),
    PreferenceState.COLLECTING: Message("preference.state_collecting", "Not in use: there are too few approvals."),
    PreferenceState.NOT_BETTER: Message(
        "preference.state_not_better", "Not in use: it does not beat the default ranking by more than chance."
    ),
    PreferenceState.ACTIVE: Message(
        "preference.state_active", "In use: it orders the unflagged takes of undecided lines."
    ),
}


def build_preference_section(project: Project) -> tuple[PreferenceSection, Message]:
    """Return the section, and its summary as a message."""
    with project.ledger.read() as session:
        preference, choice_count = load_preference(session), count_choices(session)
    state = _get_state(preference, project.settings.learn_preference)
    weights = preference.standardised_weights if preference.is_better else {}
    favoured, remaining_count = describe_weights(weights), get_fit_counts(choice_count)[1] - choice_count
    sentences = [_STATE_MESSAGES[state]]
    if favoured:
        sentences.append(Message("preference.favours", "It favours {features}.", features=favoured))
    if preference.line_count:
        sentences.append(
            Message(
                "preference.agreement",
                "On held-out lines, its pick was the approved take in {held_out_count} of {line_count}, "
                "and the default pick in {default_count}.",
                held_out_count=preference.held_out_agreement_count,
                line_count=preference.line_count,
                default_count=preference.default_agreement_count,
            )
        )
    sentences.append(
        Message(
            "preference.next_fit",
            (
                "The next fit is after {count} more approval among unflagged takes.",
                "The next fit is after {count} more approvals among unflagged takes.",
            ),
            count=remaining_count,
        )
    )
    summary = join_sentences(sentences)
    section: PreferenceSection = {
        "state": state,
        "lines": preference.line_count,
        "held_out_agreed": preference.held_out_agreement_count,
        "default_agreed": preference.default_agreement_count,
        "favours": list(map(str, favoured)),
        "weights": dict(weights),
        "approvals_until_fit": remaining_count,
        "summary": str(summary),
    }
    return section, summary


def _get_state(preference: Preference, is_enabled: bool) -> PreferenceState:
    if not is_enabled:
        return PreferenceState.OFF
    if not preference.line_count:
        return PreferenceState.COLLECTING
    return PreferenceState.ACTIVE if preference.is_better else PreferenceState.NOT_BETTER
