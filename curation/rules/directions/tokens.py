"""Splits a direction into tokens, each with its roles. Text that no pattern matches becomes an `UNKNOWN` token."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from sudachipy import Dictionary, Morpheme, SplitMode

from curation.rules.directions import grammar
from curation.rules.directions import lexicon as words
from curation.rules.directions.grammar import Role

_TO_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)}
_JAPANESE = re.compile(r"[ぁ-ヿ一-鿿々、。]")
_WORD = re.compile(r"[-+]?(?:(?![ぁ-ヿ一-鿿々])[\w'])+|\S")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」|『[^』]*』')
_SUFFIX = (
    r"(?:[bdgmnpt]?(?:e|y|i|en|ened|ening|ed|er|est|ing|ish)|ful|ive|ion|ic|al|ical|ous|ity|ment|ance)?"
    r"(?:s|r|st|d|ly|er|ness)?"
)
_WORD_END = r"(?![a-z0-9']|(?<=\d)\.\d)"
_NEGATIVE_PREFIX, _NEGATIVE_SUFFIX = re.compile(r"un-?|non-?|[不無非]"), r"(?P<negative>less(?:ly|ness)?|[ -]free)"
_ENDING_CATEGORIES = ("接尾辞", "助詞", "助動詞")
# The inflection of a Japanese stem. It stops short of anything that has a role of its own.
_OKURIGANA = re.compile(r"(?:(?!すぎ|な[いくかさし]|ず)[ぁ-ゖー声]){0,3}")


@dataclass(frozen=True)
class Token:
    text: str  # Casefolded, with katakana folded to hiragana.
    surface: str  # As it is shown to the user.
    roles: frozenset[Role]
    axis: str = ""
    sign: int = 0

    def has_role(self, *roles: Role) -> bool:
        return not self.roles.isdisjoint(roles)

    @property
    def is_japanese(self) -> bool:
        return bool(_JAPANESE.search(self.text))


@dataclass(frozen=True)
class _Entry:
    pattern: re.Pattern[str]
    role: Role
    axis: str
    sign: int
    stem_length: int = 0  # Of a match, without the inflection that was added to it.


def tokenize_direction(direction: str) -> list[Token]:
    surface = _normalize_text(direction)
    text = surface.translate(_TO_HIRAGANA)
    morphemes = [*_load_dictionary().tokenizer(SplitMode.A).tokenize(surface)] if _JAPANESE.search(text) else []
    morpheme_at = {index: morpheme for morpheme in morphemes for index in range(morpheme.begin(), morpheme.end())}
    tokens: list[Token] = []
    start = 0
    while start < len(text):
        if text[start].isspace():
            start += 1
            continue
        token = _match_quotation(surface, start) or _match_entries(text, surface, start, morpheme_at)
        if _JAPANESE.match(text, start) and not token:
            token = _classify_morpheme(surface, start, morpheme_at)
        if not token:
            word = _WORD.findall(surface[start:])[0]
            is_decoration = word in "'\"*~〜=_"
            token = Token(word, word, frozenset({Role.FILLER if is_decoration else Role.UNKNOWN}))
        tokens.append(token)
        start += len(token.text)
    return tokens


def matches_word_list(word_list: str, text: str) -> bool:
    return any(re.fullmatch(pattern, text) for pattern in word_list.split())


def _normalize_text(direction: str) -> str:
    text = unicodedata.normalize("NFKC", direction.encode(errors="replace").decode()).casefold().replace("’", "'")
    text = " ".join(text.split())
    if _QUOTATION.fullmatch(text):
        text = text[1:-1]
    text = re.sub(r"([a-z])\1{2,}", r"\1", text)  # "sloooower"
    text = re.sub(r"\b(much|way|far|very|really|no),? \1\b", r"\1", text)
    text = re.sub(r"(?<![a-z])'([^']*)'(?![a-z])", r'"\1"', text)
    text = re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text)
    text = re.sub(r"\b(un|non) ", r"\1", text).replace("倍速で", "倍の速さで").replace("倍速に", "倍の速さに")
    # A Japanese predicate ends its clause, also where the comma is left out.
    return re.sub(r"(?<=[いたるすねよな]) (?=[ぁ-鿿])|(?<=[いる])(?=もっと|もう)", "、", text)


def _match_quotation(surface: str, start: int) -> Token | None:
    """A quotation is taken for words of the line, unless it could be part of the request."""
    if not (quotation := _QUOTATION.match(surface, start)):
        return None
    roles = (Role.QUALITY, Role.NOUN, Role.NOT, Role.LESS, Role.TOO, Role.INCREASE, Role.DECREASE, Role.RATIO)
    is_ambiguous = any(token.has_role(*roles) for token in tokenize_direction(quotation[0][1:-1]))
    return Token(quotation[0], quotation[0], frozenset({Role.UNKNOWN if is_ambiguous else Role.FILLER}))


def _match_entries(text: str, surface: str, start: int, morpheme_at: dict[int, Morpheme]) -> Token | None:
    """The longest match, with the roles of every entry that is as long."""
    if re.match(r"[-+]\d", text[start:]):
        return None
    matches = [*_find_matches(text, surface, start, morpheme_at)]
    if prefix := _NEGATIVE_PREFIX.match(text, start):
        end_of_plain_match = max((end for end, _ in matches), default=0)
        matches += [
            (end, replace(entry, sign=-entry.sign))
            for end, entry in _find_matches(text, surface, prefix.end(), morpheme_at)
            if entry.role is Role.QUALITY and end > end_of_plain_match
        ]
    if not matches:
        return None
    end = max(end for end, _ in matches)
    entries = [entry for entry_end, entry in matches if entry_end == end]
    named = max(entries, key=lambda entry: (bool(entry.axis), entry.stem_length))
    roles = {entry.role for entry in entries}
    if Role.FAULT in roles:
        roles.add(Role.QUALITY)
    return Token(text[start:end], surface[start:end], frozenset(roles), named.axis, named.sign)


def _find_matches(
    text: str, surface: str, start: int, morpheme_at: dict[int, Morpheme]
) -> Iterator[tuple[int, _Entry]]:
    morpheme = morpheme_at.get(start)
    is_ending = morpheme and re.match("[ぁ-ゖ]", surface[start:]) and morpheme.part_of_speech()[0] in _ENDING_CATEGORIES
    is_ending = is_ending and not text.startswith("かす", start)  # Sudachi often splits かすれ into か and すれ.
    for entry in _compile_entries():
        if not (match := entry.pattern.match(text, start)):
            continue
        if is_ending and (entry.axis or entry.role in (Role.INCREASE, Role.DECREASE)):  # はやめ in 早口はやめて.
            continue
        end = match.end()
        if _JAPANESE.match(text, end - 1) and (morpheme_end := morpheme_at[end - 1].end()) > end:
            inflection = _OKURIGANA.findall(surface[end:morpheme_end])[0]
            is_stem = entry.role is not Role.FILLER and re.fullmatch(r"[ぁ-ゖー声]+", surface[end:morpheme_end])
            if not is_stem:  # 高 in 高級.
                continue
            end += len(inflection)
        sign = -entry.sign if match.groupdict().get("negative") else entry.sign
        yield end, replace(entry, sign=sign, stem_length=len(match[0]))


def _classify_morpheme(surface: str, start: int, morpheme_at: dict[int, Morpheme]) -> Token:
    """The role of a Japanese morpheme that no pattern matches, from its part of speech."""
    morpheme, previous = morpheme_at[start], morpheme_at.get(start - 1)
    text, lemma = surface[start : morpheme.end()], morpheme.normalized_form()
    category, subcategory, *_ = morpheme.part_of_speech()
    follows_verb = previous and previous.part_of_speech()[0] == "動詞" and previous.normalized_form() != "聞こえる"
    is_prohibition = (
        text == "な" and subcategory == "終助詞" and follows_verb and not surface[:start].endswith("ている")
    )
    is_negative_ending = start > morpheme.begin() and re.match("な[いくかさ]|ず", text)
    if lemma in ("ない", "無い", "ず") or is_prohibition or is_negative_ending:
        role = Role.NOT
    elif subcategory == "接続助詞" and lemma in ("けれど", "が", "のに", "から", "し"):
        role = Role.BREAK if lemma in ("から", "し") else Role.BUT
    elif lemma in grammar.JAPANESE_VERB_LEMMAS.split():
        role = Role.VERB
    elif (category in ("助詞", "助動詞") and lemma not in ("しか", "どころ", "まい", "ばかり")) or text in "ーっ":
        role = Role.FILLER
    else:
        role = Role.UNKNOWN
    return Token(text.translate(_TO_HIRAGANA), text, frozenset({role}))


@cache
def _load_dictionary() -> Dictionary:
    """Shared between threads, which a tokenizer cannot be."""
    return Dictionary()


@cache
def _compile_entries() -> list[_Entry]:
    """Where two entries with an axis match the same text, the earlier one gives the axis and the sign."""
    lists = [(Role.FAULT, axis, sign, listed) for (axis, sign), listed in words.FAULTS.items()]
    lists += [(Role.NOUN, axis, sign, listed) for (axis, sign), listed in words.NOUNS.items()][::-1]
    for axis, ends in (*words.QUALITIES.items(), *words.IMAGES.items()):
        lists += [(Role.QUALITY, axis, sign, listed) for sign, listed in zip((-1, 1), ends, strict=True)]
    lists += [(role, "", 0, listed) for role, listed in grammar.WORDS.items()]
    return [
        _Entry(_compile_pattern(pattern, role), role, axis, sign)
        for role, axis, sign, listed in lists
        for pattern in listed.split()
    ]


def _compile_pattern(pattern: str, role: Role) -> re.Pattern[str]:
    source = pattern.replace("_", " ")
    if role in (Role.QUALITY, Role.FAULT, Role.NOUN) and pattern.isascii():
        is_exact = "$" in source or role is Role.NOUN
        source = f"(?:{source.replace('$', '')})" + ("" if is_exact else f"(?:[ei]?{_NEGATIVE_SUFFIX}|{_SUFFIX})")
    return re.compile(f"(?:{source})(?:(?<![a-z0-9])|{_WORD_END})")
