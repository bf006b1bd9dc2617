"""What one phrase of a direction requires of its axis. A combination of roles without a rule here is ambiguous."""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto
from math import log

from curation.rules.directions.grammar import Role
from curation.rules.directions.phrases import AMOUNTS, PARTICLES, Phrase, is_comparative, is_english_noun
from curation.rules.directions.tokens import Token

SMALL_STEPS, DEFAULT_STEPS, LARGE_STEPS = 0.75, 1.3, 1.95  # Steps.

# The end of each axis that a statement such as "that was clear" may praise, and whose absence is a complaint.
_DESIRABLE_SIGNS = {
    **dict.fromkeys(("bright", "warm", "powerful", "emotional", "thick"), 1),
    **dict.fromkeys(("hoarse", "hesitant", "restless", "tense"), -1),
}
_RATIOS = {"half": 0.5, "halve": 0.5, "半分": 0.5, "third": 1 / 3, "quarter": 0.25, "thirds": 2 / 3, "quarters": 0.75}
_RATIOS |= {"twice": 2, "double": 2, "triple": 3, "倍": 2}
_NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "ten": 10, "twenty": 20, "thirty": 30, "fifty": 50}
_JAPANESE_STATEMENT = re.compile(
    r"(?:[いただ]|です|っす|てい?る|てい?ます|ていて|聞こえ(?:る|ます)|感じ(?:る|ます)|気が(?:する|します)|ある|あります|ません"
    r"|ちゃう|しまう|気味|[なに]な(?:る|ります))(?:と思(?:う|います))?(?:[んの]?(?:だ|です))?(?:[ねよなわかもあぁーっ]|しれ(?:ない|ません))*$"
)
_JAPANESE_REQUEST = re.compile(r"(?:(?<!み)たい|てみたい|なさい|(?:[がでと]|ても)(?:いい|良い|よい))")
_JAPANESE_REQUEST_ENDING = re.compile(
    r"(?:[くにとてでめりろうを々げみ声]|から|感じ|とーん|ぺーす|てんぽ|口調)[ねよー]?$"
)
_JAPANESE_PROHIBITION = re.compile(
    r"[い要]らな|たく(?:ない|あり)|いけ(?:ない|ません)|なくても?(?:いい|良い|大丈夫)|必要"
)


class Mode(Enum):
    MOVE = auto()  # Move in the direction of `sign`, which is 0 if the phrase gives none.
    HOLD = auto()  # Do not move. If `sign` is not 0, another phrase may still move the axis in its direction.
    LIMIT = auto()  # "but not sad": HOLD if another phrase moves something, and otherwise MOVE.


@dataclass(frozen=True)
class Constraint:
    axis: str  # Empty for an amount without a noun.
    mode: Mode
    sign: int
    steps: float | None  # None if the phrase has no degree.
    is_complaint: bool = False
    is_ambiguous: bool = False


def interpret_phrase(phrase: Phrase) -> Constraint:
    assert phrase.head, "a phrase without a head has no constraint"
    head, roles = phrase.head, phrase.roles
    sign, has_clear_sign = _compute_sign(phrase, head)
    mode, direction, is_certain = _choose_mode(phrase, head, sign)
    steps = get_change_magnitude(phrase)
    if (ratio := _get_ratio(phrase)) is not None and mode is Mode.MOVE:
        is_difference = is_relative_change(phrase)
        if phrase.is_japanese:  # 半分にして is a ratio, and 2割遅く a difference.
            is_difference = bool(phrase.amounts) or not head.axis or (Role.PERCENT in roles and not phrase.is_noun)
        factor = 1 + ratio if is_difference and Role.PERCENT in roles else ratio
        size = abs(log(factor)) if factor > 0 else 1
        steps = SMALL_STEPS if size < 0.12 else DEFAULT_STEPS if size < 0.3 else LARGE_STEPS
        is_certain &= direction == sign and factor > 0 and roles.isdisjoint({Role.NOT, Role.TOO})
        if not is_difference:
            is_certain &= phrase.is_noun or Role.SO in roles or (phrase.is_japanese and ratio > 1)  # Not "half asleep".
            mode, direction = (Mode.HOLD, 0) if ratio == 1 else (mode, sign if ratio > 1 else -sign)
    negation_count = sum(token.has_role(Role.NOT) for token in phrase.modifiers)
    is_certain &= has_clear_sign and negation_count < 2 and not phrase.is_ambiguous
    is_complaint = mode is Mode.MOVE and (
        is_statement(phrase) or not roles.isdisjoint({Role.TOO, Role.LACK, Role.ENOUGH})
    )
    return Constraint(head.axis, mode, direction, steps, is_complaint, not is_certain)


def get_change_magnitude(phrase: Phrase) -> float | None:
    if any(token.has_role(Role.LITTLE) for token in phrase.tokens) or Role.LITTLE in phrase.roles:
        return SMALL_STEPS
    for index, token in enumerate(phrase.tokens):
        is_quantity = token.text == "much" and index > 0 and phrase.tokens[index - 1].has_role(Role.TOO, Role.SO)
        if token is not phrase.head and token.has_role(Role.MUCH) and not is_quantity:
            return LARGE_STEPS
    return LARGE_STEPS if phrase.head and phrase.head.text.endswith("est") else None


def is_relative_change(phrase: Phrase) -> bool:
    """Whether the phrase is relative to the parent ("higher", "speed up"), and not a level ("high")."""
    assert phrase.head, "a phrase without a head names nothing"
    if phrase.inherits_change:
        return True
    if phrase.is_japanese:
        becomes = re.search(r"[くに][はも]?(?:し|せ|する|な[らりるっ])", phrase.get_text_from_head())
        has_amount = phrase.amounts or not phrase.head.axis
        return Role.MORE in phrase.roles or (bool(becomes or has_amount) and not is_statement(phrase))
    is_counted = any(token.text in ("more", "less", "fewer") for token in phrase.modifiers)
    has_amount = any(not _is_level(amount) for amount in phrase.amounts)
    has_particle = not phrase.roles.isdisjoint(PARTICLES)
    return is_counted or has_amount or has_particle or is_comparative(phrase.head) or not phrase.head.axis


def is_statement(phrase: Phrase) -> bool:
    """Whether the phrase describes the parent, and does not request anything."""
    assert phrase.head, "a phrase without a head states nothing"
    if Role.DESCRIPTION in phrase.inherited_roles:
        return True
    if phrase.is_japanese:
        text = phrase.get_text_from_head()
        if Role.REQUEST in phrase.roles or _JAPANESE_REQUEST.search(text) or _JAPANESE_PROHIBITION.search(text):
            return False
        has_subject = any(token.text == "が" for token in phrase.tokens)
        if has_subject and (
            text.endswith("くて") or (phrase.ends_clause and text == phrase.head.text)
        ):  # テンポがゆっくり
            return True
        return bool(phrase.ends_clause and _JAPANESE_STATEMENT.search(text))
    content = [token for token in phrase.tokens if not token.has_role(Role.AND, Role.BUT, Role.BREAK)]
    moods = [token for token in content if token.has_role(Role.DESCRIPTION, Role.REQUEST)]
    if moods:
        return moods[0].has_role(Role.DESCRIPTION)
    is_finite_verb = re.fullmatch(r"(?:slow|drag|rushe|race|hurrie|\w+en|\w+celerate)s", phrase.head.text)
    has_subject = content[0].text in ("it", "you") and Role.VERB not in phrase.roles
    return bool(is_finite_verb) or has_subject


def _choose_mode(phrase: Phrase, head: Token, sign: int) -> tuple[Mode, int, bool]:
    """The mode, the direction, and whether they are certain. `sign` is the direction that the phrase names."""
    roles = phrase.roles
    is_negated, is_change = Role.NOT in roles, is_relative_change(phrase)
    has_direction = bool(phrase.amounts) or is_change or not (phrase.is_noun and head.has_role(Role.NOUN))
    if Role.CHANGE in roles:
        if is_negated or not has_direction or (phrase.is_noun and not phrase.amounts):
            return Mode.HOLD, 0, is_negated and not phrase.amounts
        return Mode.MOVE, sign, not is_statement(phrase)
    if Role.LACK in roles:
        return Mode.MOVE, sign, not is_negated and Role.TOO not in roles
    if Role.ENOUGH in roles:
        follows_head = not any(token.has_role(Role.ENOUGH) for token in phrase.get_tokens_before_head())
        if is_negated:
            return Mode.MOVE, sign, True
        return Mode.HOLD, 0, follows_head and roles.isdisjoint({Role.REQUEST, Role.VERB}) and not phrase.is_japanese
    if _is_excessive(phrase):
        if is_negated:
            mode = Mode.LIMIT if Role.BUT in roles else Mode.MOVE
            return mode, -sign, not is_statement(phrase)
        return Mode.MOVE, -sign, not is_comparative(head) and Role.LESS not in roles
    is_bare_noun = phrase.is_noun and not phrase.amounts and not is_change and _is_named_by_noun(phrase)
    if Role.SAME in roles and not (is_change and not phrase.is_japanese):
        return Mode.HOLD, 0, not is_negated and not is_change
    if Role.KEEP in roles and (is_bare_noun or is_negated or is_statement(phrase)):
        is_withheld = re.search(r"\bhold", phrase.text) and head.axis not in ("high", "fast")  # "hold the drama"
        return Mode.HOLD, 0, not is_negated and not is_statement(phrase) and not is_withheld
    if Role.KEEP in roles and not head.axis:  # "keep it down"
        return Mode.MOVE, sign, False
    if Role.PRAISE in roles and not (is_change and not is_negated):
        is_adjective = not is_bare_noun or head.text.endswith("い")
        if is_adjective and phrase.is_japanese and _JAPANESE_REQUEST.search(phrase.get_text_from_head()):
            return _interpret_prohibition(phrase, head, sign) if is_negated else (Mode.MOVE, sign, True)
        is_clear = is_bare_noun or (is_statement(phrase) and bool(re.search("liked?|loved?|ね", phrase.text)))
        return Mode.HOLD, 0, is_clear and not is_negated
    if not head.has_role(Role.QUALITY) and head.axis and not phrase.amounts and roles.isdisjoint(PARTICLES):
        if _get_ratio(phrase) is not None:
            return Mode.MOVE, sign, True
        if not has_direction or head.axis == "high":  # "the pitch", "move the pitch more"
            return Mode.MOVE, 0, False
    if is_statement(phrase):
        return _interpret_statement(phrase, head, sign)
    return _interpret_prohibition(phrase, head, sign) if is_negated else _interpret_request(phrase, head, sign)


def _interpret_statement(phrase: Phrase, head: Token, sign: int) -> tuple[Mode, int, bool]:
    """A statement about the parent asks for the opposite, unless it may be praise or a part to play."""
    roles, is_desirable = phrase.roles, _DESIRABLE_SIGNS.get(head.axis) == sign
    if Role.NOT in roles:
        is_question = phrase.is_japanese and re.search(
            "(?:[しせ](?:ない|ません)|か|かな)$", phrase.get_text_from_head()
        )
        return Mode.MOVE, sign, is_desirable and not is_relative_change(phrase) and not is_question
    if is_relative_change(phrase) or (is_imperative(head) and not head.text.endswith("ly")):
        return Mode.MOVE, sign if Role.PRAISE in roles or "もっと" in phrase.text else -sign, Role.PRAISE in roles
    if re.search(r"\b(?:next|this time|to)\b", phrase.text.partition(head.surface)[0]):  # "it's time to hurry"
        return Mode.MOVE, sign, False
    if head.has_role(Role.FAULT) or (head.axis in ("high", "fast") and Role.ARTICLE not in roles):
        return Mode.MOVE, -sign, True
    if phrase.is_japanese:
        is_lone_adjective = len(phrase.text) == len(head.text)
        may_be_request = is_lone_adjective or "感じ" in phrase.text
    else:
        is_role = re.match(r"you('re| are)", phrase.text) and Role.LITTLE not in roles and head.axis != "emotional"
        may_be_request = bool(is_role) or (Role.ARTICLE in roles and Role.REQUEST not in roles)
    return Mode.MOVE, -sign, not may_be_request and (not is_desirable or Role.LITTLE in roles)


def _interpret_prohibition(phrase: Phrase, head: Token, sign: int) -> tuple[Mode, int, bool]:
    """ "Not higher" holds the axis, and "not so high" reverses it."""
    roles = phrase.roles
    refers_to_parent = any(token.has_role(Role.SO) and token.text not in ("stop", "quit") for token in phrase.modifiers)
    is_abolished = phrase.is_noun and re.search(r"\bno more\b", phrase.text) and not phrase.amounts
    if is_relative_change(phrase) and not refers_to_parent and not is_abolished:
        return Mode.HOLD, -sign, True
    if Role.BUT in roles and Role.SO not in roles and not phrase.is_noun:
        return Mode.LIMIT, -sign, True
    if not phrase.is_japanese and roles.isdisjoint({Role.SO, Role.VERB, Role.BUT}) and not is_abolished:
        # "No energy" and "not very fast" may be complaints.
        is_desirable = _DESIRABLE_SIGNS.get(head.axis) == sign and head.axis != "emotional"
        is_command = re.search(r"\b(?:don'?t|do not|never|avoid)\b", phrase.text)
        return Mode.MOVE, -sign, bool(is_command) or not (is_desirable or Role.MUCH in roles)
    return Mode.MOVE, -sign, True


def _interpret_request(phrase: Phrase, head: Token, sign: int) -> tuple[Mode, int, bool]:
    """Only an explicit request is certain, since "a bit sad" and ちょっと早口 may describe the parent."""
    roles, text_before_head = phrase.roles, " ".join(token.text for token in phrase.get_tokens_before_head())
    if Role.SO in roles and phrase.is_noun and _get_ratio(phrase) is None:  # "so many pauses"
        return Mode.MOVE, -sign, False
    if is_relative_change(phrase) or _get_ratio(phrase) is not None:
        return Mode.MOVE, sign, not (Role.LESS in roles and is_comparative(head))
    if phrase.is_noun and Role.KEEP not in roles and re.search(r"\b(?:the|that|those)\b", text_before_head):
        # "Work on the pauses" names what the parent has, and not what to do with it.
        return Mode.MOVE, sign, bool(phrase.amounts) and phrase.amounts[0] not in phrase.get_tokens_before_head()
    if not roles.isdisjoint({Role.REQUEST, Role.VERB, Role.KEEP}):
        return Mode.MOVE, sign, True
    if phrase.is_japanese:
        is_request = not phrase.ends_clause or bool(_JAPANESE_REQUEST_ENDING.search(phrase.get_text_from_head()))
        if head.has_role(Role.FAULT):
            return Mode.MOVE, sign if is_request and phrase.get_text_from_head() != head.text else -sign, True
        return Mode.MOVE, sign, is_request
    if head.has_role(Role.FAULT):
        has_object = re.search(r"\b(?:it|through)\b", phrase.text)
        return Mode.MOVE, sign if has_object else -sign, not has_object
    if (phrase.is_noun and not phrase.amounts) or re.search("as (?:possible|you can)", phrase.text):
        return Mode.MOVE, sign, True
    if re.search(r"\bas .+ as ", phrase.text):  # "as fast as before"
        return Mode.HOLD, 0, True
    if is_imperative(head) and not any(token.has_role(Role.LITTLE) for token in phrase.get_tokens_before_head()):
        return Mode.MOVE, sign, True
    if Role.STILL in roles:
        return Mode.LIMIT, -sign, _DESIRABLE_SIGNS.get(head.axis) != sign or Role.BUT in roles
    if Role.LITTLE in roles or Role.SO in roles:
        is_complaint = head.axis in ("high", "fast") or head.text == "flat"
        return Mode.MOVE, -sign if is_complaint else sign, is_complaint and Role.SO not in roles
    return Mode.MOVE, sign, True


def _compute_sign(phrase: Phrase, head: Token) -> tuple[int, bool]:
    """The direction that the head names together with its amounts, and whether they agree on it."""
    roles, amounts = phrase.roles, phrase.amounts if head.axis else [head]
    signs = [1 if amount.has_role(Role.INCREASE, Role.UP) else -1 for amount in amounts]
    is_clear = len({*signs}) < 2
    particles = [token for token in phrase.modifiers if token.has_role(*PARTICLES)]
    if not signs and phrase.is_noun:
        signs = [sign for sign, particle in ((1, Role.UP), (-1, Role.DOWN)) if particle in roles]
        is_clear = len({*signs}) < 2
    elif any(particle.text == "down" for particle in particles):
        # "Slow down" and "calm down" agree with their particle; "turn it down happy" and "raise it down" do not.
        is_clear &= (signs[0] if signs else head.sign) < 0
    elif particles and amounts and _is_level(amounts[0]):  # "get out of the low register"
        is_clear = False
    if not signs and phrase.is_noun and head.axis == "hoarse" and "取" in phrase.get_text_from_head():
        signs = [-1]  # かすれを取る removes, where 間を取る adds.
    elif not signs and phrase.is_noun and phrase.is_japanese and not head.has_role(Role.NOUN):
        is_clear = not re.search("を取|をと[っりる]", phrase.get_text_from_head())
    if head.axis in ("high", "fast") and phrase.amounts:
        is_size = any(amount.has_role(Role.SIZE) for amount in amounts)
        is_clear &= not is_size and head.has_role(Role.NOUN, Role.FAULT)  # "shorter pace", "raise the slow pace"
    if signs and signs[0] < 0 and head.axis == "hesitant" and _is_level(amounts[0] if amounts else head):
        is_preposed = any(token is amounts[0] for token in phrase.get_tokens_before_head())
        is_added = not roles.isdisjoint({Role.ARTICLE, Role.MORE, Role.VERB}) and Role.KEEP not in roles
        is_clear &= not (is_preposed and is_added)  # "take a short pause"
    sign = (head.sign or 1) * (signs[0] if signs else 1)
    if Role.LESS in roles:
        return -sign, is_clear and roles.isdisjoint({Role.MORE, *PARTICLES})  # "slow down less"
    return sign, is_clear


def _is_excessive(phrase: Phrase) -> bool:
    """In "slower too", `too` means "also"."""
    return Role.TOO in phrase.roles and (phrase.tokens[-1].text != "too" or Role.TOO in phrase.inherited_roles)


def _is_level(amount: Token) -> bool:
    levels = (
        "short long brief high low big small large wide narrow strong weak heavy little few minimal 短い 小さな 小さい"
    )
    return amount.has_role(*AMOUNTS) and amount.text in levels.split()


def _is_named_by_noun(phrase: Phrase) -> bool:
    """False for "a slow pace", whose head is a quality that absorbed its noun."""
    return not any(token.has_role(Role.NOUN) for token in phrase.modifiers)


def is_imperative(head: Token) -> bool:
    """Whether an English word is a verb or an adverb, which cannot describe the parent by itself."""
    verbs = "relax smile whisper shout yell hurry breathe project emote settle unwind vary exaggerate linger pause"
    return head.text.endswith("ly") or head.text in verbs.split() or (" " in head.text and not is_english_noun(head))


def _get_ratio(phrase: Phrase) -> float | None:
    token = next((token for token in phrase.modifiers if token.has_role(Role.RATIO, Role.PERCENT)), None)
    if token is None:
        return None
    if (ratio := _RATIOS.get(token.text.rpartition(" ")[2])) is not None:
        return ratio
    numbers = [
        _NUMBERS.get(number) or (unicodedata.numeric(number) if len(number) == 1 else float(number))
        for number in re.findall(rf"\d+(?:\.\d+)?|[一二三四五六七八九十]|{'|'.join(_NUMBERS)}", token.text)
    ]
    if len(numbers) == 2:
        numerator, denominator = numbers[::-1] if "分の" in token.text else numbers
        return numerator / denominator if denominator else 0
    return numbers[0] / (10 if "割" in token.text else 100 if token.has_role(Role.PERCENT) else 1)
