"""Selects the encoding of a text file."""

import codecs
import math
from dataclasses import dataclass

import regex
from charset_normalizer import from_bytes

from curation.errors import TakeroomError
from curation.formats.readers.locations import describe_location
from curation.formats.readers.options import ReadOptions

_UNICODE_ENCODINGS = ["utf_8", "utf_16", "utf_32"]
# A short file decodes in many encodings, so only those of the project's language are candidates.
# The Windows encoding comes first.
_WESTERN_ENCODINGS = ["cp1252", "mac_roman"]
_LANGUAGES_BY_ENCODINGS = {
    "cp932 euc_jp": "ja",
    "gb18030 big5": "zh yue",
    "cp949": "ko",
    "cp1250 iso8859_2": "bs cs hr hu pl ro sk sl sq",
    "cp1251 koi8_r mac_cyrillic": "be bg mk ru uk",
    "cp1251 cp1250": "sr",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he yi",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
    "iso8859_11": "th",
}
_LEGACY_ENCODINGS_BY_LANGUAGE = {
    code: names.split() for names, codes in _LANGUAGES_BY_ENCODINGS.items() for code in codes.split()
}
# Windows files that are labelled with these encodings use the extensions of the superset.
_SUPERSETS = {"shift_jis": "cp932", "iso8859-1": "cp1252", "gb2312": "gb18030", "euc_kr": "cp949"}
_NON_ASCII = regex.compile(r"[^\0-\x7f]+")
_SPELLING_UNIT = regex.compile(r"[ぁ-ヶ가-힣]|[^\0-\x7fぁ-ヶ가-힣]+")
_MISSPELLING = regex.compile(
    r"""\p{Ll} [\p{Lu}--\p{ASCII}] | [\p{Ll}--\p{ASCII}] \p{Lu}  # CafÈ, maÒana
    | (?<!\p{L}) [\p{Lu}--\p{ASCII}] \p{Lu} \p{Ll} | \p{Lu} [\p{Lu}--\p{ASCII}] \p{Ll}  # ÒGo, FŸr
    | (?<!\p{L}) [\p{Lu}&&\p{Latin}--[\p{ASCII}ÀÁÅÈÉÍ]] (?!\p{L})  # Ñ in place of a dash
    | \p{Latin} [\P{L}--[\p{ASCII}\p{M}’´–—…·\xa0\xad]] \p{Latin}  # na•ve
    | [\p{Latin}--\p{ASCII}]{5}  # Cyrillic or Japanese bytes
    | [a-zI] \p{Han} [ a-z]  # don稚 know
    | [､･] [ｦ-ﾟ]  # EUC-JP kana read as cp932
    | [\x80-\x9f\p{Co}ƒˆˇ˘˙˚˛˜˝†‡¤¦¨¬¯¸¶√∂∆∏∑∫≈≠≤≥◊⁄ﬁﬂ═-▓]""",
    regex.VERBOSE | regex.VERSION1,
)
_SAMPLE_LENGTH, _EXCERPT_MARGIN = 200_000, 12
_MAX_MISSPELLING_RATIO = 0.25  # Of the kana, hangul syllables and runs of other non-ASCII characters.


@dataclass(frozen=True)
class Decoding:
    encoding: str
    excerpt: str = ""  # Around the first non-ASCII character; set only if the user should check the result.


def select_decoding(data: bytes, source: str, options: ReadOptions) -> Decoding:
    legacy_encodings = (
        [] if options.encoding else _LEGACY_ENCODINGS_BY_LANGUAGE.get(options.language, _WESTERN_ENCODINGS)
    )
    # With a finite threshold, valid UTF-8 that is mostly symbols would be discarded as noise.
    matches = from_bytes(
        data, cp_isolation=_UNICODE_ENCODINGS + legacy_encodings, threshold=math.inf, preemptive_behaviour=False
    )
    unicode_match = next((match for match in matches if match.encoding in _UNICODE_ENCODINGS), None)
    # Valid Unicode takes precedence over `options.encoding`, so that a directory may mix both.
    if unicode_match and not (options.encoding and data.isascii()):
        return Decoding(unicode_match.encoding)
    if options.encoding:
        return Decoding(_check_explicit_encoding(data, source, options.encoding))
    samples = {match.encoding: _get_sample(str(match)) for match in matches}
    # Detectors confuse single-byte encodings in short texts, so the spelling decides, and then the order above.
    error_counts = {name: len(_MISSPELLING.findall(samples[name])) for name in legacy_encodings if name in samples}
    best_encoding = min(error_counts, key=error_counts.__getitem__, default=None)
    if best_encoding is None or error_counts[best_encoding] > _MAX_MISSPELLING_RATIO * len(
        _SPELLING_UNIT.findall(samples[best_encoding])
    ):
        raise build_encoding_error(source)
    is_certain = error_counts[best_encoding] == 0 and list(error_counts.values()).count(0) == 1
    return Decoding(
        best_encoding, "" if is_certain else " ".join(samples[best_encoding][: 2 * _EXCERPT_MARGIN].split())
    )


def build_encoding_error(source: str) -> TakeroomError:
    return TakeroomError(
        "reader.undetected_encoding",
        "{source} is not text in a known encoding. Save it in UTF-8, or specify its encoding (--encoding NAME).",
        source=source,
    )


def _check_explicit_encoding(data: bytes, source: str, name: str) -> str:
    encoding = _SUPERSETS.get(codecs.lookup(name).name, name)
    try:
        data.decode(encoding)
    except UnicodeError as error:
        row_number = len((data[: getattr(error, "start", 0)] + b".").splitlines())
        raise TakeroomError(
            "reader.wrong_encoding",
            "{location}: it is not valid {encoding}. Specify another encoding.",
            location=describe_location(source, row_number),
            encoding=name,
        ) from error
    return encoding


def _get_sample(text: str) -> str:
    first_run = _NON_ASCII.search(text)
    start = max(0, first_run.start() - _EXCERPT_MARGIN) if first_run else 0
    return text[start : start + _SAMPLE_LENGTH]
