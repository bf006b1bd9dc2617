"""Language codes. Takeroom uses Whisper's codes throughout."""

from curation.errors import TakeroomError

# Listed here because importing Whisper's table would load torch.
LANGUAGE_CODES = frozenset(
    """af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht
    hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps
    pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue zh""".split()  # noqa: SIM905
)
_CODES_BY_ALIAS = {
    "jp": "ja",
    "jpn": "ja",
    "japanese": "ja",
    "日本語": "ja",
    "eng": "en",
    "english": "en",
    "英語": "en",
    "chinese": "zh",
    "cn": "zh",
    "kr": "ko",
}


class LanguageCodeError(TakeroomError, ValueError):
    """A ValueError, so that pydantic reports it as the error of a settings field."""


def parse_language_code(raw_value: str) -> str:
    """Ignore letter case and a region, as in ja-JP. Raise LanguageCodeError for an unknown code."""
    code = _remove_region(raw_value.strip().lower())
    if code in LANGUAGE_CODES:
        return code
    if code in _CODES_BY_ALIAS:
        raise LanguageCodeError(
            "script.language_alias",
            '"{value}" is not a language code; use "{suggestion}".',
            value=raw_value,
            suggestion=_CODES_BY_ALIAS[code],
        )
    raise LanguageCodeError(
        "script.unknown_language",
        '"{value}" is not a language code; use a Whisper code such as "en" or "ja".',
        value=raw_value,
    )


def parse_manifest_language(raw_value: str) -> str | None:
    """Also accept trainers' codes, such as JP and all_ja. Return None if `raw_value` names no single language."""
    code = _remove_region(raw_value.strip().lower().removeprefix("all_"))
    return code if code in LANGUAGE_CODES else _CODES_BY_ALIAS.get(code)


def _remove_region(code: str) -> str:
    return code.replace("_", "-").partition("-")[0]
