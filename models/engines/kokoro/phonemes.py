"""Converts text to the phoneme alphabet that Kokoro was trained on."""

import re
import unicodedata

from models.errors import RequestRejectedError
from models.text.english_lexicon import VOWELS, phonemise_word
from models.text.notation import expand_notations

_WEAK_FORMS = {"a": ("ɐ", "ɐ"), "the": ("ðə", "ði"), "to": ("tə", "tʊ")}  # Before a consonant, and before a vowel.
_OPENJTALK_TO_IPA = {
    "u": "ɯ", "U": "ɯ", "I": "i", "A": "a", "E": "e", "O": "o", "N": "ɴ", "cl": "ʔ", "pau": " ",
    "g": "ɡ", "r": "ɾ", "y": "j", "w": "β", "f": "ɸ", "sh": "ɕ", "ch": "ʨ", "ts": "ʦ", "j": "ʥ",
    "ky": "kʲ", "gy": "ɡʲ", "ny": "ɲ", "hy": "ç", "my": "mʲ", "ry": "ɾʲ", "by": "bʲ", "py": "pʲ",
    "ty": "tʲ", "dy": "dʲ", "fy": "ɸʲ", "kw": "kᵝ", "gw": "ɡᵝ",
    "、": ", ", "。": ". ", ",": ", ", "!": "! ", "?": "? ",
}  # fmt: skip


def phonemise_text(text: str, language: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    phonemes = _phonemise_japanese(text) if language == "ja" else _phonemise_english(text)
    if not any(character.isalpha() for character in phonemes):
        raise RequestRejectedError("engine.kokoro_no_phonemes", "Kokoro finds nothing to say in this text.")
    return " ".join(phonemes.split())


def _phonemise_japanese(text: str) -> str:
    from models.text.japanese import convert_to_phonemes
    from models.text.japanese_notation import find_japanese_notations

    text = expand_notations(text, find_japanese_notations(text))
    ipa = "".join(_OPENJTALK_TO_IPA.get(phoneme, phoneme) for phoneme in convert_to_phonemes(text))
    return re.sub(r"([aiɯeo])\1", r"\1ː", ipa)


def _phonemise_english(text: str) -> str:
    from models.text.english import verbalise_text
    from models.text.english_notation import find_english_notations

    text = expand_notations(text, find_english_notations(text), padding=" ")
    decomposed_text = unicodedata.normalize("NFD", verbalise_text(text))
    unaccented_text = "".join(character for character in decomposed_text if not unicodedata.combining(character))
    if non_latin := re.search(r"[^\W\d_A-Za-z]+", unaccented_text):
        raise RequestRejectedError(
            "engine.kokoro_not_english", 'Kokoro cannot read "{text}" as English.', text=non_latin[0]
        )
    phonemes = ""
    # In reverse, since a weak form depends on the next phoneme.
    for token in reversed(re.findall(r"[A-Za-z]+(?:'[A-Za-z]+)*|[;:,.!?—…]", unaccented_text)):
        precedes_word = phonemes.startswith(" ")
        if not token[0].isalpha():
            phonemes = token + phonemes
        elif token.lower() in _WEAK_FORMS and precedes_word:
            precedes_vowel = phonemes.lstrip(" ˈˌ")[0] in VOWELS
            phonemes = f" {_WEAK_FORMS[token.lower()][precedes_vowel]}{phonemes}"
        else:
            phonemes = f" {phonemise_word(token, ends_phrase=not precedes_word)}{phonemes}"
    return phonemes
