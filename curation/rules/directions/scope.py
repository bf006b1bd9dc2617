"""Extends a modifier over coordinated phrases, as "too" in "too fast and high" and "keep" in "keep pitch and pace"."""

import re
from itertools import pairwise, takewhile

from curation.rules.directions.grammar import Role
from curation.rules.directions.phrases import PARTICLES, Phrase
from curation.rules.directions.semantics import is_imperative, is_relative_change, is_statement

_SHARED_ROLES = {
    *(Role.NOT, Role.TOO, Role.SO, Role.LESS, Role.LACK, Role.ENOUGH, Role.KEEP, Role.SAME, Role.CHANGE, Role.PRAISE),
    *(Role.MORE, Role.LITTLE, *PARTICLES),
}
_REVERSING_ROLES = {Role.NOT, Role.TOO, Role.LESS, Role.DESCRIPTION}


def share_modifiers(phrases: list[Phrase]) -> None:
    """Set `inherited_roles` and `amounts` of the phrases that share them, and `is_ambiguous` where they only may."""
    pairs = [(first, second) for first, second in pairwise(phrases) if first.head and second.head]
    for first, second in reversed(pairs):
        _share_backward(first, second)
    for first, second in pairs:
        if not second.is_japanese:
            _share_forward(first, second)
    for first, second in pairwise(phrases):
        if second.head and not second.is_japanese:
            _continue_remark(first, second)


def _continue_remark(first: Phrase, second: Phrase) -> None:
    """In "good, but slow" and "it's bright but flat" the last word describes the parent too."""
    assert second.head
    is_remark = is_statement(first) if first.head else Role.DESCRIPTION in first.roles or first.text == "better"
    is_level = not (second.is_noun or is_relative_change(second) or is_imperative(second.head))
    is_unmarked = second.roles.isdisjoint(_SHARED_ROLES - {Role.LITTLE, Role.SO} | {Role.VERB, Role.REQUEST})
    if (is_remark or Role.PRAISE in first.roles) and is_level and is_unmarked:
        if Role.BUT in second.roles:
            second.inherited_roles.add(Role.DESCRIPTION)
        elif not first.head and Role.DESCRIPTION not in second.roles:
            second.is_ambiguous = True


def _share_forward(first: Phrase, second: Phrase) -> None:
    assert first.head and second.head
    roles, is_joined = _get_shared_roles(first), Role.AND in second.roles or not first.ends_clause
    if Role.OR in second.roles:
        second.is_ambiguous |= Role.NOT not in roles or Role.ENOUGH in second.roles
        second.inherited_roles |= roles - {*PARTICLES, Role.MORE} if _is_bare(second) else roles & {Role.NOT}
        second.inherited_roles |= first.roles & {Role.BUT, Role.VERB}
        if _is_bare(second) and first.is_noun and second.is_noun:
            _inherit(second, first)
    elif Role.BUT in second.roles:
        return
    elif not _is_bare(second):
        # "don't go faster and higher", "not bright and warm enough"
        is_unmarked = second.roles.isdisjoint({Role.VERB, Role.REQUEST, Role.NOT, Role.KEEP})
        may_be_negated = Role.ENOUGH in second.roles or (is_relative_change(first) and Role.BUT not in first.roles)
        may_be_negated = (is_joined and is_unmarked and may_be_negated) or not first.ends_clause
        second.is_ambiguous |= Role.NOT in roles and may_be_negated
    elif first.is_noun and second.is_noun:
        _inherit(second, first)
        second.is_ambiguous |= not is_joined and second.head.has_role(Role.QUALITY) and not roles <= {Role.MORE}
    elif roles & _REVERSING_ROLES and first.head.axis != second.head.axis and not is_imperative(second.head):
        second.is_ambiguous |= not is_joined or not roles & {Role.TOO, Role.DESCRIPTION}
        if is_joined:
            second.inherited_roles |= roles


def _share_backward(first: Phrase, second: Phrase) -> None:
    if not _is_bare(first):
        return
    if not first.is_japanese:
        is_postposed = all(
            not (token.roles & _SHARED_ROLES or token in second.amounts) for token in second.get_tokens_before_head()
        )
        if first.is_noun and second.is_noun and Role.AND in second.roles and is_postposed:
            _inherit(first, second)
        return
    leading = takewhile(lambda token: token.roles <= {Role.FILLER, Role.BREAK}, second.get_tokens_before_head())
    link = first.get_text_from_head() + "".join(token.text for token in leading)
    if (first.is_noun and second.is_noun and re.search("[ともや、]$|と声の$", link)) or re.search(
        "[くにさ]も、?$", link
    ):
        _inherit(first, second)
    elif first.ends_clause:
        return
    elif re.search("くて|で$", link) and (Role.TOO in second.roles or is_statement(second)):
        first.inherited_roles.add(Role.DESCRIPTION)
        first.is_ambiguous |= Role.NOT in second.roles or "くて" not in link
    elif Role.NOT in second.roles and is_relative_change(second) and link.endswith(("く", "に")):
        # In 速く高くしないで the negation may cover both.
        first.is_ambiguous = True


def _inherit(target: Phrase, source: Phrase) -> None:
    target.inherited_roles |= _get_shared_roles(source)
    target.inherits_change = is_relative_change(source)
    target.amounts = source.amounts
    target.is_ambiguous |= not source.roles.isdisjoint({Role.RATIO, Role.PERCENT})


def _get_shared_roles(phrase: Phrase) -> set[Role]:
    return phrase.roles & _SHARED_ROLES | ({Role.DESCRIPTION} if is_statement(phrase) else set())


def _is_bare(phrase: Phrase) -> bool:
    own_roles = _SHARED_ROLES | {Role.DESCRIPTION, Role.REQUEST, Role.RATIO, Role.PERCENT, Role.STILL}
    has_verb = Role.VERB in phrase.roles and (phrase.is_japanese or not phrase.is_noun)
    return not (phrase.roles & own_roles or phrase.amounts or has_verb or is_relative_change(phrase))
