"""Groups the tokens of a direction into phrases: one word that names an axis, with the words that modify it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from curation.rules.directions import lexicon as words
from curation.rules.directions.grammar import Role
from curation.rules.directions.tokens import Token, matches_word_list

AMOUNTS = (Role.INCREASE, Role.DECREASE)
PARTICLES = (Role.UP, Role.DOWN)
_CONJUNCTIONS = (Role.AND, Role.OR, Role.BUT, Role.BREAK)
_DEGREES = (Role.LITTLE, Role.MUCH, Role.MORE, Role.SO, Role.RATIO, Role.PERCENT)
# What may stand between a noun and the word that says how it changes.
_JAPANESE_LINKS = (Role.FILLER, *_DEGREES)
_ENGLISH_LINKS = (
    *(*_JAPANESE_LINKS, Role.ARTICLE, Role.DETERMINER, Role.DESCRIPTION, Role.REQUEST, Role.VERB),
    *(Role.NOT, Role.TOO, Role.STILL, Role.LESS),
)
_JAPANESE_POSTPOSED = (
    *(Role.NOT, Role.TOO, Role.ENOUGH, Role.LACK, Role.KEEP, Role.CHANGE, Role.PRAISE, Role.VERB, Role.REQUEST),
)
_ENGLISH_NOUN_SUFFIX = re.compile(r"(?:ness|ity|[st]ion|[ae]nc[ey]|th|ment|ety)s?$")
_JAPANESE_NOUN_ENDING = re.compile(
    r"(?:[さみ感]|っぽさ|らしさ|[たな]?(?:の|感じ|雰囲気|ところ|部分))?[をがはも](?![っう])"
)


@dataclass
class Phrase:
    tokens: list[Token]  # In the order of the direction, with `head` and `amounts`.
    head: Token | None  # None in a clause that names no axis. An amount without a noun is a head with no axis.
    amounts: list[Token] = field(default_factory=list)
    is_noun: bool = False
    ends_clause: bool = True
    is_ambiguous: bool = False
    inherited_roles: set[Role] = field(default_factory=set)  # From a coordinated phrase.
    inherits_change: bool = False  # Whether that phrase names a change, as 速くも does in 高くも速くもしないで.

    @property
    def modifiers(self) -> list[Token]:
        return [token for token in self.tokens if all(token is not excluded for excluded in (self.head, *self.amounts))]

    @property
    def roles(self) -> set[Role]:
        return self.inherited_roles.union(*(token.roles for token in self.modifiers))

    @property
    def is_japanese(self) -> bool:
        return self.head.is_japanese if self.head else any(token.is_japanese for token in self.tokens)

    @property
    def text(self) -> str:
        tokens = self.tokens[1:] if self.tokens[0].roles <= {*_CONJUNCTIONS} else self.tokens
        return ("" if self.is_japanese else " ").join(token.surface for token in tokens)

    def get_tokens_before_head(self) -> list[Token]:
        return self.tokens[: next(index for index, token in enumerate(self.tokens) if token is self.head)]

    def get_text_from_head(self) -> str:
        return "".join(token.text for token in self.tokens[len(self.get_tokens_before_head()) :])


def group_phrases(tokens: list[Token]) -> list[Phrase]:
    return [phrase for clause in split_clauses(tokens) for phrase in _Clause(clause).build_phrases()]


def split_clauses(tokens: list[Token]) -> list[list[Token]]:
    """A conjunction is the first token of the clause that it introduces."""
    clauses: list[list[Token]] = [[]]
    for token in tokens:
        clause = clauses[-1]
        is_consequence = not any(neighbour.has_role(Role.NOT) for neighbour in clause)
        if (
            token.text == "so" and is_consequence and any(neighbour.has_role(Role.QUALITY) for neighbour in clause)
        ):  # "it's slow so speed up"
            token = replace(token, roles=frozenset({Role.BREAK}))
        if token.has_role(*_CONJUNCTIONS) and not all(neighbour.has_role(*_CONJUNCTIONS) for neighbour in clause):
            clauses.append([])
        clauses[-1].append(token)
    return [clause for clause in clauses if not all(token.roles <= {*_CONJUNCTIONS} for token in clause)]


class _Clause:
    """Decides which tokens are heads. All positions are indexes into `tokens`."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.heads = [index for index, token in enumerate(tokens) if token.has_role(Role.QUALITY, Role.NOUN)]
        self.nouns = {index for index in self.heads if self._is_noun(index)}
        self.owners: dict[int, int] = {}  # The head of each amount, and of each noun that a quality absorbed.
        self.ambiguous: set[int] = set()

    def build_phrases(self) -> Iterator[Phrase]:
        self._absorb_qualified_nouns()
        self._bind_amounts()
        self._absorb_subject_nouns()
        if not self.heads:
            self.heads = [index for index, token in enumerate(self.tokens) if token.has_role(*PARTICLES)][:1]
        if not self.heads:
            yield Phrase(self.tokens, None)
            return
        bounds = [0, *(self._find_boundary(*pair) for pair in pairwise(self.heads)), len(self.tokens)]
        for head, (start, end) in zip(self.heads, pairwise(bounds), strict=True):
            amounts = [self.tokens[index] for index in self._get_amounts(head)]
            is_last, is_ambiguous = end == len(self.tokens), head in self.ambiguous
            yield Phrase(self.tokens[start:end], self.tokens[head], amounts, head in self.nouns, is_last, is_ambiguous)

    def _is_noun(self, index: int) -> bool:
        token = self.tokens[index]
        if token.has_role(Role.NOUN):
            return True
        if token.is_japanese:
            following = "".join(neighbour.text for neighbour in self.tokens[index + 1 :])
            is_adverb = token.text.endswith("く")
            return not is_adverb and bool(
                _JAPANESE_NOUN_ENDING.match(following) or re.match("[さみ感](?!じ)", following)
            )
        if token.has_role(*AMOUNTS) or is_comparative(token):
            return False
        has_determiner = index > 0 and self.tokens[index - 1].has_role(Role.DETERMINER)
        is_attribute = index + 1 < len(self.tokens) and self.tokens[index + 1].has_role(Role.NOUN)  # "the sad tone"
        return (has_determiner and not is_attribute) or is_english_noun(token)

    def _get_amounts(self, head: int) -> list[int]:
        return [
            index for index, owner in self.owners.items() if owner == head and self.tokens[index].has_role(*AMOUNTS)
        ]

    def _get_neighbours(self, index: int) -> tuple[int | None, int | None]:
        previous = max((head for head in self.heads if head < index), default=None)
        return previous, min((head for head in self.heads if head > index), default=None)

    def _are_linked(self, first: int, second: int, *extra_roles: Role) -> bool:
        links = _JAPANESE_LINKS if self.tokens[first].is_japanese else _ENGLISH_LINKS
        return all(token.has_role(*links, *extra_roles) for token in self.tokens[first + 1 : second])

    def _is_attributive(self, index: int, noun: int) -> bool:
        """Whether the token at `index` directly qualifies the later `noun`."""
        if not self.tokens[index].is_japanese:
            return noun == index + 1
        text = "".join(token.text for token in self.tokens[index:noun])
        return self._are_linked(index, noun, Role.VERB) and text.endswith(("い", "な", "の", "た", "高", "低"))

    def _attach(self, index: int, head: int) -> None:
        self.owners[index] = head
        if index in self.heads:
            self.heads.remove(index)

    def _absorb_qualified_nouns(self) -> None:
        """In "a slower pace" and "nervous energy" the quality is the head."""
        for quality, noun in [*pairwise(self.heads)]:
            first, second = self.tokens[quality], self.tokens[noun]
            if quality in self.nouns or noun not in self.nouns or not self._is_attributive(quality, noun):
                continue
            if first.has_role(*AMOUNTS) and self._accepts_amount(noun, quality):
                continue
            if first.axis == second.axis or _is_generic(second) or not second.has_role(Role.QUALITY):
                self._attach(noun, quality)
                self.nouns.add(quality)
            elif second.has_role(Role.NOUN):  # "quick pauses"
                self.ambiguous.add(noun)

    def _accepts_amount(self, noun: int, amount: int) -> bool:
        """Of the amounts that are also qualities, only "high" and "low" apply to pitch and pace."""
        token, axis = self.tokens[amount], self.tokens[noun].axis
        if noun not in self.nouns:
            return False
        if not token.has_role(Role.QUALITY):
            return True
        return token.axis == "high" or not (
            axis in ("high", "fast") or self.tokens[noun].text in ("mood", "てんしょん")
        )

    def _bind_amounts(self) -> None:
        for index, token in enumerate(self.tokens):
            if not token.has_role(*AMOUNTS) or index in self.owners or index in self.nouns:
                continue
            previous, following = self._get_neighbours(index)
            candidates = [
                head
                for head, is_bindable in ((previous, self._binds_backward), (following, self._binds_forward))
                if head is not None and self._accepts_amount(head, index) and is_bindable(index, head)
            ]
            if candidates:
                self._attach(index, candidates[0])
            elif index not in self.heads:
                self.heads = sorted([*self.heads, index])
                # It may have been meant for a quality that is not recognised as a noun.
                if previous is not None or (following is not None and not token.is_japanese):
                    self.ambiguous.add(index)

    def _binds_backward(self, amount: int, noun: int) -> bool:
        is_counted = noun > 0 and self.tokens[noun - 1].has_role(Role.MORE, Role.LESS, Role.SAME)
        if self.tokens[amount].has_role(Role.QUALITY) and is_counted and not self.tokens[noun].is_japanese:
            return False  # "more energy lower pitch"
        if any(token.text in ("で", "と") for token in self.tokens[noun + 1 : amount]):
            return False  # 同じ速さで低く
        return not self._get_amounts(noun) and self._are_linked(noun, amount)

    def _binds_forward(self, amount: int, noun: int) -> bool:
        if self.tokens[amount].is_japanese:
            return self._is_attributive(amount, noun)
        if self.tokens[amount].has_role(Role.QUALITY):
            links = (Role.FILLER, Role.DETERMINER, *PARTICLES)
            return all(token.has_role(*links) for token in self.tokens[amount + 1 : noun])
        return self._are_linked(amount, noun, *PARTICLES, *AMOUNTS)

    def _absorb_subject_nouns(self) -> None:
        """In "the pace is too slow" and "flatten the intonation" the quality is the head."""
        for noun in sorted(self.nouns):
            if noun not in self.heads or self._get_amounts(noun):
                continue
            token = self.tokens[noun]
            for quality in self._get_neighbours(noun):
                if quality is None or quality in self.nouns or not self.tokens[quality].has_role(Role.QUALITY):
                    continue
                start, end = sorted((noun, quality))
                is_same_axis = self.tokens[quality].axis == token.axis
                is_held = any(neighbour.has_role(Role.KEEP, Role.SAME) for neighbour in self.tokens[:noun])
                if not self._are_linked(start, end, *(PARTICLES if quality < noun else ())):
                    continue
                is_subject = quality > noun and any(
                    neighbour.has_role(Role.DESCRIPTION, Role.REQUEST) or neighbour.text in "をがは"
                    for neighbour in self.tokens[noun + 1 : quality]
                )
                is_topic = token.is_japanese and not token.has_role(Role.NOUN)  # 新幹線は速い
                if (is_same_axis and not is_topic) or (is_subject and _is_generic(token) and not is_held):
                    self._attach(noun, quality)
                    break
                if is_subject and token.has_role(Role.NOUN):  # "the pauses are too slow"
                    self.ambiguous.add(noun)

    def _find_boundary(self, head: int, next_head: int) -> int:
        """The index at which the phrase of `next_head` starts."""
        last = max([head, *(index for index, owner in self.owners.items() if owner == head and index < next_head)])
        limit = min(
            [next_head, *(index for index, owner in self.owners.items() if owner == next_head and index > last)]
        )
        postposed: tuple[Role, ...] = (
            _JAPANESE_POSTPOSED if self.tokens[head].is_japanese else (Role.ENOUGH, *PARTICLES)
        )
        if head in self.nouns and last == head:
            postposed += (Role.RATIO, Role.PERCENT, Role.PRAISE)
        for index in range(last + 1, limit):
            token = self.tokens[index]
            qualifies_next_head = index + 1 == next_head and next_head in self.nouns and token.text in ("same", "同じ")
            if token.has_role(*postposed) or (token.has_role(Role.SAME) and not qualifies_next_head):
                last = index
        return last + 1


def is_comparative(token: Token) -> bool:
    """Whether an English word names a change, as "slower" and "brighten" do, and not a level."""
    first_word = token.text.partition(" ")[0]
    if re.fullmatch(
        r"(?:un)?(?:power|over|whisper|tender|anger|cheer|somber|linger|thunder|stammer|stutter|falter)", first_word
    ):
        return False
    return bool(re.search(r"er$|en(?:ing)?$|^(?:accelerat|decelerat|slowing)", first_word)) and first_word != "wooden"


def is_english_noun(token: Token) -> bool:
    is_listed = token.has_role(Role.NOUN) or matches_word_list(words.QUALITY_NOUNS, token.text)
    return is_listed or bool(_ENGLISH_NOUN_SUFFIX.search(token.text) and token.text != "smooth")


def _is_generic(token: Token) -> bool:
    return matches_word_list(words.GENERIC_NOUNS, token.text)
