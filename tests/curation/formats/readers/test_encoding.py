import pytest

from curation.errors import TakeroomError
from tests.support.readers import get_values, read_file

WESTERN_TEXTS = [
    "Café, please.",
    "I don’t know.",
    "“Go,” he said.",
    "Wait… what?",
    "It was late — too late.",
    "Zoë met José at the piñata.",
    "That costs £5.",
    "Schöne Grüße aus Köln.",
    "Où est l’hôtel ? À côté.",
    "¿Qué pasó, niño?",
]


@pytest.mark.parametrize(
    ("language", "encoding", "text"),
    [
        *(("en", encoding, text) for encoding in ("cp1252", "mac_roman") for text in WESTERN_TEXTS),
        *(("ja", encoding, text) for encoding in ("cp932", "euc_jp") for text in ("はい", "今日はiPhoneを買う。")),
        *(("ja", "cp932", text) for text in ("ｶﾅです", "え･･･そう", "A型 です", "──そうか")),
        ("pl", "cp1250", "Dziękuję, proszę bardzo."),
        ("ru", "cp1251", "Привет, как дела?"),
        ("ru", "koi8_r", "Привет, как дела?"),
        ("tr", "cp1254", "Teşekkür ederim, sağ ol."),
        ("zh", "gb18030", "你好，今天天气很好。"),
        ("zh", "big5", "謝謝你的幫助，今天天氣很好。"),
        ("ko", "cp949", "안녕하세요."),
        ("en", "utf_32", "Café"),
    ],
)
def test_legacy_encodings_are_detected(tmp_path, language, encoding, text):
    assert get_values(read_file(tmp_path / "s.tsv", f"id\ttext\r1\t{text}\r".encode(encoding), language)) == [text]


@pytest.mark.parametrize(
    ("language", "encoding", "text"),
    [
        ("en", "cp932", "今日はいい天気ですね。"),
        ("en", "cp1251", "Привет, как дела?"),
        ("en", "utf_16_le", "Hello."),
        ("ja", "cp1252", "I don’t know."),
        ("ja", "mac_roman", "Café, please."),
    ],
)
def test_unexpected_encoding_is_rejected_until_it_is_specified(tmp_path, language, encoding, text):
    content = f"id\ttext\n1\t{text}\n".encode(encoding)
    with pytest.raises(TakeroomError, match=r"s\.tsv is not text in a known encoding"):
        read_file(tmp_path / "s.tsv", content, language)
    assert get_values(read_file(tmp_path / "s.tsv", content, language, encoding=encoding)) == [text]


def test_file_that_mixes_encodings_is_rejected(tmp_path):
    with pytest.raises(TakeroomError, match="known encoding"):
        read_file(tmp_path / "s.txt", "It’s a café.\n".encode() + "A café.\n".encode("cp1252"))


def test_uncertain_encoding_is_reported_with_an_excerpt(tmp_path):
    (warning,) = read_file(tmp_path / "s.txt", "A piñata.".encode("mac_roman")).warnings
    assert 'read as cp1252: "A pi–ata."' in str(warning)
    assert read_file(tmp_path / "s.txt", "A café.".encode("cp1252")).warnings == []


def test_explicit_encoding_is_validated_and_does_not_apply_to_utf_8(tmp_path):
    assert get_values(read_file(tmp_path / "s.txt", "Café", encoding="macroman")) == ["Café"]
    assert get_values(read_file(tmp_path / "s.txt", "髙橋".encode("cp932"), encoding="Shift-JIS")) == ["髙橋"]
    with pytest.raises(TakeroomError, match="row 2: it is not valid utf-8"):
        read_file(tmp_path / "s.txt", "Hi.\nÉcole".encode("cp1252"), encoding="utf-8")
