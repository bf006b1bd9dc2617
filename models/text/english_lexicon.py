"""English pronunciations from misaki's lexicon, in the phoneme alphabet that Kokoro was trained on."""

import json
import re
from functools import cache
from importlib import metadata, resources
from pathlib import Path

VOWELS = "AIOWYaiuæɑɔəɛɜɪʊʌᵻɐ"
_SUFFIX_PHONEMES = {
    "'ll": "əl", "'ve": "v", "'d": "d", "'re": "əɹ", "ing": "ɪŋ", "ly": "li", "ness": "nəs", "er": "əɹ",
}  # fmt: skip
# The fallback for words that are not in the lexicon. Longer spellings come first.
_LETTER_TO_SOUND_RULES = {
    "tion": "ʃən", "igh": "I", "tch": "ʧ", "ch": "ʧ", "sh": "ʃ", "th": "θ", "ph": "f", "ng": "ŋ", "ck": "k",
    "qu": "kw", "ee": "i", "ea": "i", "oo": "u", "ou": "W", "ow": "O", "oa": "O", "ai": "A", "ay": "A",
    "ei": "A", "oi": "Y", "oy": "Y", "au": "ɔ", "er": "əɹ", "ya": "jɑ", "yo": "jO", "yu": "ju", "a": "ɑ",
    "c": "k", "e": "ɛ", "g": "ɡ", "i": "i", "j": "ʤ", "o": "O", "q": "k", "r": "ɹ", "x": "ks", "y": "i",
}  # fmt: skip


def list_pronunciations(word: str) -> list[str]:
    """Return the lexicon's pronunciations of `word`, for any part of speech; none for an unknown word."""
    entry = _find_entry(word)
    variants = entry.values() if isinstance(entry, dict) else [entry or _phonemise_inflection(word.lower())]
    return [phonemes for phonemes in variants if phonemes]


def respell_heteronym(word: str) -> list[str]:
    """Return a homophone for each pronunciation of a word that has several: "reed" and "red" for "read"."""
    if len(pronunciations := list(dict.fromkeys(list_pronunciations(word)))) < 2:
        return []
    homophones = {
        entry: spelling for spelling, entry in _load_lexicon().items() if entry in pronunciations and spelling.islower()
    }
    return [homophones[phonemes] for phonemes in pronunciations if phonemes in homophones]


def get_american_spelling(word: str) -> str:
    """Return "color" for the lower-case "colour"."""
    return _load_american_spellings().get(word, word)


def phonemise_word(word: str, ends_phrase: bool) -> str:
    """Try the lexicon, an inflection, an initialism and a compound, and then the letter-to-sound rules."""
    if phonemes := _look_up_word(word, ends_phrase) or _phonemise_inflection(word.lower()):
        return phonemes
    if word.isupper() and len(word) <= 5:
        return "".join(_look_up_word(letter) or "" for letter in word)
    word = word.lower().replace("'", "")
    for index in range(len(word) - 3, 2, -1):
        if (first_part := _look_up_word(word[:index])) and (second_part := _look_up_word(word[index:])):
            return first_part + second_part.replace("ˈ", "ˌ")
    word = re.sub(r"([^aeiou])\1", r"\1", word)
    phonemes = re.sub("|".join(_LETTER_TO_SOUND_RULES), lambda match: _LETTER_TO_SOUND_RULES[match[0]], word)
    return re.sub(f"(?=[{VOWELS}])", "ˈ", phonemes, count=1)


def _phonemise_inflection(word: str) -> str | None:
    for suffix in ("'s", "s", "es"):
        if word.endswith(suffix) and (stem := _look_up_word(word.removesuffix(suffix))):
            return stem + ("s" if stem[-1] in "ptkfθ" else "ᵻz" if stem[-1] in "szʃʒʧʤ" else "z")
    for suffix in ("d", "ed"):
        if word.endswith("ed") and (stem := _look_up_word(word.removesuffix(suffix))):
            return stem + ("t" if stem[-1] in "pkfθʃsʧ" else "ᵻd" if stem[-1] in "td" else "d")
    for suffix, phonemes in _SUFFIX_PHONEMES.items():
        if word.endswith(suffix) and (stem := _look_up_word(word.removesuffix(suffix))):
            return stem + phonemes
    return None


def _look_up_word(word: str, ends_phrase: bool = False) -> str | None:
    entry = _find_entry(word)
    if isinstance(entry, dict):
        return (entry.get("None") if ends_phrase else None) or entry["DEFAULT"]
    return entry


def _find_entry(word: str) -> str | dict[str, str] | None:
    lexicon = _load_lexicon()
    # Lower case first. Otherwise an emphatic "US" or a sentence-initial "Polish" would be read as a proper noun.
    spellings = (word, word.lower()) if len(word) == 1 else (word.lower(), word, word.capitalize())
    return next((lexicon[spelling] for spelling in spellings if spelling in lexicon), None)


@cache
def _load_lexicon() -> dict[str, str | dict[str, str]]:
    directory = resources.files("misaki") / "data"
    silver, gold = (json.loads((directory / f"us_{grade}.json").read_bytes()) for grade in ("silver", "gold"))
    return silver | gold


@cache
def _load_american_spellings() -> dict[str, str]:
    # Located through the distribution, since importing the package would load torch.
    path = metadata.distribution("openai-whisper").locate_file("whisper/normalizers/english.json")
    return json.loads(Path(str(path)).read_bytes())
