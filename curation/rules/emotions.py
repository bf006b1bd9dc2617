"""Emotion names. Any name is valid; the standard emotions have English and Japanese synonyms."""

import unicodedata

NEUTRAL = "neutral"
NO_EMOTION = ""  # The emotion of audio that was imported without one.

_SYNONYMS_BY_FAMILY = {
    NEUTRAL: "normal 中立 通常 普通 平静 平常 ノーマル ニュートラル",
    "joy": "happy happiness joyful 喜び よろこび 喜 嬉しい うれしい 幸せ 楽しい",
    "sadness": "sad sorrow 悲しみ かなしみ 哀しみ 悲しい 哀",
    "anger": "angry 怒り いかり 怒",
    "fear": "fearful afraid scared 恐れ 恐怖 怯え おびえ 怖い",
    "surprise": "surprised 驚き おどろき びっくり",
    "disgust": "disgusted 嫌悪 嫌悪感",
    "excitement": "excited 興奮 わくわく",
    "tenderness": "tender gentle affection 優しさ 優しい やさしい 慈しみ",
    "worry": "worried anxious anxiety 心配 不安",
    "embarrassment": "embarrassed shy 照れ 恥じらい 恥ずかしい",
    "confidence": "confident proud pride 自信 得意",
    "boredom": "bored 退屈",
}
_FAMILIES_BY_SYNONYM = {name: family for family, names in _SYNONYMS_BY_FAMILY.items() for name in names.split()}


def canonicalise_emotion(name: str) -> str:
    """Return the stored form of `name`. Only the synonyms of NEUTRAL are replaced."""
    name = " ".join(unicodedata.normalize("NFKC", name).lower().replace("_", " ").split())
    return NEUTRAL if _FAMILIES_BY_SYNONYM.get(name) == NEUTRAL else name


def get_comparison_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, character width or spacing."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def is_standard_emotion(name: str) -> bool:
    key = get_comparison_key(name)
    return key in _FAMILIES_BY_SYNONYM or key in _SYNONYMS_BY_FAMILY


def get_emotion_family(emotion: str) -> str:
    """Return the name that selects the built-in anchor sentences and engine settings for `emotion`."""
    return _FAMILIES_BY_SYNONYM.get(emotion, emotion or NEUTRAL)


def list_emotion_synonyms(emotion: str) -> list[str]:
    """Return `emotion`, its family and the family's synonyms."""
    family = get_emotion_family(emotion)
    return [emotion, family, *_SYNONYMS_BY_FAMILY.get(family, "").split()]


def needs_anchor(emotion: str) -> bool:
    return emotion not in (NEUTRAL, NO_EMOTION)
