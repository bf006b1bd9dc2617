import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.rules import gate
from curation.scoring import metrics
from curation.scoring.text_alignment import (
    StretchKind,
    align_texts,
    diff_transcript,
    is_vocalisation,
    list_rival_readings,
    split_words,
)

LANGUAGES = st.sampled_from(["en", "ja", "zh", "de", "th", "haw"])
FRAGMENTS = [
    *"0159-−.,:/$€%°'’ ~〜ー½Ⅲ㍿ﷺｶﾞ\n\x00\u0301\u200d\ud800あはっァ駅日一万两儿這เก้😀٣",
    *["12", "2020", "kg", "St.", "No.", "May ", "III", "th", "ha", "hang2", "can't", " million"],
]
TEXTS = st.text(max_size=20) | st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)
LONG_LINE = "The old ferry leaves the north pier at dawn and carries mail across the bay to every island."


def list_differences(script, transcript, language, reading=None, kind=StretchKind.DIFFERENT):
    return [
        tuple(" ".join(word.text for word in words) for words in stretch[1:])
        for stretch in align_texts(script, reading, transcript, language)
        if stretch.kind == kind
    ]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", '"Wait—it\'s $12.50, or -5 (forty-two)!"', "Wait it's $12.50 or -5 forty-two"),
        ("ja", "明日は行きません。", "明日 は 行きません"),
        ("ja", "お茶を２杯、飲んでいました", "お茶 を ２杯 飲んでいました"),
        ("ja", "ｺｰﾋｰは-3.5度", "ｺｰﾋｰ は -3.5度"),
        ("zh", "這個問題很簡單。", "這個 問題 很 簡單"),
        ("de", "„Er ist 23.“", "Er ist 23"),
        ("th", "ผมมีแมว", "ผม มี แมว"),
    ],
)
def test_text_is_split_into_a_readers_words(language, text, expected):
    assert [word.text for word in split_words(text, language)] == expected.split()


def test_phoneme_count_is_of_the_spoken_form():
    cat, price = split_words("cat $12.50", "en")
    assert cat.phoneme_count == 3
    assert price.phoneme_count > 20
    assert split_words("東京", "ja")[0].phoneme_count == 7


@pytest.mark.parametrize(
    ("language", "script", "transcript", "expected"),
    [
        ("en", "I can't come tomorrow.", "I can come tomorrow.", ("can't", "can")),
        ("en", "That is impossible.", "That is possible.", ("impossible", "possible")),
        ("en", "It weighs sixty tons.", "It weighs six tons.", ("sixty", "six")),
        ("en", "It cost two million.", "It cost 2 billion.", ("million", "billion")),
        ("en", "It was -5 outside.", "It was five outside.", ("-5", "five")),
        ("en", "It was -5 outside.", "It was 5 outside.", ("-5", "5")),
        ("en", "Open the door.", "Open the the door.", ("", "the")),
        ("en", LONG_LINE, LONG_LINE.replace("at dawn", "dawn"), ("at", "")),
        ("en", "Take a red seat", "Take the bad seat", ("a red", "the bad")),
        ("en", "So we're late", "So were late", ("we're", "were")),
        ("en", "It is $12.50", "It is $12.15", ("$12.50", "$12.15")),
        ("en", "It is $1.50", "It is $150", ("$1.50", "$150")),
        ("en", "It is 20°C", "It is 20°F", ("20°C", "20°F")),
        ("en", "Add 1/2 cup", "Add 12 cup", ("1/2", "12")),
        ("en", "Henry VIII", "Henry VII", ("VIII", "VII")),
        ("en", "If x > 5", "If x < 5", (">", "<")),
        ("en", "Play C#", "Play C", ("C#", "C")),
        ("en", "Uh-huh, it is", "Uh-uh, it is", ("Uh-huh", "Uh-uh")),
        ("en", "Room five oh two", "Room five two", ("oh", "")),
        ("ja", "あんを食べる", "を食べる", ("あん", "")),
        ("ja", "犬がいる", "県がいる", ("犬", "県")),
        ("ja", "5kgです", "5kmです", ("5kg", "5km")),
        ("zh", "不，谢谢", "否，谢谢", ("不", "否")),
        ("zh", "婴儿", "鹰", ("婴儿", "鹰")),
        ("es", "Viene mi hijo", "Viene mi hija", ("hijo", "hija")),
        ("de", "Es sind 3,5", "Es sind 35", ("3,5", "35")),
        ("en", "Ha, he left", "Ha, left", ("he", "")),
        ("ja", "明日は行きません。", "明日は行きます。", ("行きません", "行きます")),
        ("ja", "とても寒いですね。", "とてもとても寒いですね。", ("", "とても")),
        ("ja", "おばさんが来た", "おばあさんが来た", ("おばさん", "おばあさん")),
        ("ja", "ビールを見る", "ビルを見る", ("ビール", "ビル")),
        ("ja", "気温は-5度", "気温は5度", ("-5度", "5度")),
        ("ja", "みかんを三十五個", "ミカンを36個", ("三十五個", "36個")),
        ("ja", "私は行く", "私へ行く", ("は", "へ")),
        ("zh", "我明天不去。", "我明天去。", ("不去", "去")),
        ("zh", "我想买", "我想卖", ("买", "卖")),
        ("de", "Er ist dreiundzwanzig.", "Er ist 32.", ("dreiundzwanzig", "32")),
        ("de", "Das ist schön", "Das ist schon", ("schön", "schon")),
    ],
)
def test_misreading_is_a_minimal_difference(language, script, transcript, expected):
    assert list_differences(script, transcript, language) == [expected]


@pytest.mark.parametrize(
    ("language", "first", "second"),
    [
        ("en", "Call nine one one.", "Call 911."),
        ("en", "It is $12.50.", "It is twelve dollars and fifty cents."),
        ("en", "They raised two million dollars.", "They raised $2 million."),
        ("en", "a million, or a billion dollars", "1 million, or $1 billion"),
        ("ja", "ウィスキー", "ウイスキー"),
        ("en", "Add 5 kg.", "Add five kilograms."),
        ("en", "Henry the Eighth", "Henry VIII"),
        ("en", "Richard the Third", "Richard III"),
        ("en", "In 1990, 1990 people", "In nineteen ninety, one thousand nine hundred ninety people"),
        ("en", "the 1990s, May 5, 10:05 p.m.", "the nineteen nineties, May the fifth, ten oh five PM"),
        ("en", "3/4 of 1½ is not -0.25", "three quarters of one and a half is not minus point two five"),
        ("en", "$5 to $10, or 10-20%", "five to ten dollars, or ten to twenty per cent"),
        ("en", "60 km/h at 20°C", "sixty kilometres an hour at twenty degrees Celsius"),
        ("en", "Dr. Hale, No. 5, St. John St.", "Doctor Hail, number five, Saint John Street"),
        ("en", "Their knight's colour, any one?", "There night's color, anyone?"),
        ("en", "Beenie won't go to the café", "Beanie will not go to the cafe"),
        ("ja", "-5℃で10:30に$12.50", "マイナス五度で十時半に12ドル50セント"),
        ("ja", "時速60kmで5kg、80%、3/4", "時速六十キロで五キログラム、八十パーセント、四分の三"),
        ("ja", "800円と3.14と4月1日", "八百円と三点一四としがつついたち"),
        ("ja", "私は学校へ行く", "わたしわがっこうえいく"),
        ("ja", "農作物だろう", "納作物だろ"),
        ("ja", "市場に行った", "いちばに言った"),
        ("ja", "すごーいコンピューターだ", "すごいコンピュータだ"),
        ("zh", "一共三百五十块", "一共350块"),
        ("zh", "这个问题很简单", "這個問題很簡單"),
        ("zh", "二零一五年增长百分之三点五", "2015年增長3.5%"),
        ("zh", "她有两个和一万五千元", "他有2個和1.5萬元"),
        ("de", "Er ist dreiundzwanzig.", "Er ist 23."),
        ("de", "tausend Euro, drei Komma fünf Kilogramm", "1.000 €, 3,5 kg"),
        ("fr", "mille cinq cents, moins trois", "1 500, -3"),
        ("ru", "две кошки, пять процентов", "2 кошки, 5%"),
        ("th", "ผมมีแมวสามตัว", "ผมมีแมว 3 ตัว"),
    ],
)
def test_other_spelling_is_the_same_and_passes_the_gate(language, first, second):
    for texts in ((first, second), (second, first)):
        assert list_differences(*texts, language) == []
        assert metrics.compute_match_ratio(*texts, language) == 1
        assert metrics.compute_tail(*texts, language) == 0


def test_matching_stretches_are_minimal():
    assert list_differences(
        "Any one has $2 million", "anyone has two million dollars", "en", kind=StretchKind.SAME
    ) == [
        ("Any one", "anyone"),
        ("has", "has"),
        ("$2 million", "two million dollars"),
    ]


def test_homophone_errors_pass_the_gate_in_chinese():
    ratio = metrics.compute_match_ratio("北京冬奥组委征选会徽", "北京東奧族為爭選晦晦", "zh")
    assert ratio > gate.Thresholds().ratio
    assert metrics.compute_match_ratio("北京冬奥组委征选会徽", "謝謝觀看", "zh") < gate.Thresholds().ratio_without_tail


@pytest.mark.parametrize(
    ("language", "script", "reading", "transcript", "expected"),
    [
        ("ja", "市場に行く", "いちばにいく", "しじょうに行く", [("市場", "しじょう")]),
        ("ja", "市場に行く", "いちばにいく", "史上に行く", [("市場", "史上")]),
        ("ja", "市場に行く", "いちばにいく", "いちばに行く", []),
        ("ja", "市場に行く", "イチバニイク", "市場に行く", []),
        ("ja", "小鳥遊は宇宙へ", "たかなしはそらへ", "高梨は空へ", []),
        ("en", "I read it", "I red it", "I reed it", [("read", "reed")]),
        ("en", "Use SQL here", "Use sequel here", "Use sequel here", []),
        ("zh", "他说：行", "tā shuō háng", "他说：型", [("行", "型")]),
        ("zh", "他说：行", "他说 hang2", "他说：航", []),
    ],
)
def test_transcript_needs_the_given_reading_or_the_scripts_spelling(language, script, reading, transcript, expected):
    assert list_differences(script, transcript, language, reading) == expected


@pytest.mark.parametrize(
    ("language", "script", "reading", "expected"),
    [
        ("ja", "今日の駅", "コンニチノエキ", [("今日", "こんにち", ["きょう"])]),
        ("ja", "カレーが辛いです", "カレーがからいです", [("辛いです", "からいです", ["つらいです"])]),
        ("ja", "今日の駅", "キョーノエキ", [("今日", "きょう", ["こんにち"])]),
        ("ja", "今日の駅", None, []),
        ("en", "I read Elm Dr.", "I red Elm Drive", [("read", "red", ["reed"]), ("Dr", "Drive", ["doctor"])]),
    ],
)
def test_rivals_are_the_other_readings_of_a_word(language, script, reading, expected):
    results = list_rival_readings(script, reading, language)
    assert [(word.text, given, list(rivals)) for word, given, rivals in results] == expected


@pytest.mark.parametrize(
    ("language", "script", "transcript"),
    [
        ("en", "Ha ha, it is open.", "Ahahaha! It is open."),
        ("en", "Oh, it is open.", "It is open."),
        ("ja", "ふふ、駅で待つ", "ふふふふっ、駅で待つ"),
        ("ja", "ぎゃあ、駅で待つ", "いやー、駅で待つ"),
        ("es", "Ja-ja, ya viene", "Jejeje, ya viene"),
        ("zh", "哈哈，他来了", "呵呵呵，他来了"),
    ],
)
def test_scripted_vocalisation_may_have_any_spelling(language, script, transcript):
    assert list_differences(script, transcript, language) == []
    assert list_differences(script, transcript, language, kind=StretchKind.VOCALISATION)


def test_unscripted_vocalisation_is_a_difference():
    assert list_differences("It is open.", "It is, um, open.", "en") == [("", "um")]
    assert is_vocalisation("Um", "en")
    assert not is_vocalisation("um", "de")
    assert not is_vocalisation("はい", "ja")


def test_diff_shows_only_real_differences():
    assert diff_transcript("Don't forget a jacket.", None, "Do not forget the jacket", "en", has_tail=False) == [
        ("same", "Do not forget "),
        ("missing", "a "),
        ("added", "the "),
        ("same", "jacket"),
    ]
    assert diff_transcript("Oh no", None, "Oh nooo", "en", has_tail=True)[1:] == [("missing", "no"), ("added", "nooo")]
    assert diff_transcript("Add 5 kg", None, "Add five kilos", "en", has_tail=False) == []


@pytest.mark.parametrize(
    ("language", "first", "second", "is_match"),
    [
        ("en", "Add 5 kg", "Add five kilograms.", True),
        ("en", "Add 5 kg", "Add five kg", True),
        ("en", "Henry VIII", "henry viii", True),
        ("en", "It was -5", "It was 5", False),
        ("en", "1500 steps", "one five zero zero steps", False),
        ("en", "It is open", "It's open", False),
        ("en", "5 kg", "5 km", False),
        ("ja", "5kgです", "五キログラムです", True),
        ("ja", "おばさん", "おばあさん", False),
        ("zh", "一共350块", "一共三百五十塊", True),
        ("zh", "007", "7", False),
        ("de", "Er ist 23.", "Er ist dreiundzwanzig", True),
        ("de", "3,5", "35", False),
    ],
)
def test_only_the_same_spoken_words_have_a_matching_reading(language, first, second, is_match):
    assert metrics.has_matching_reading(first, [second], language) is is_match


def test_long_script_and_repetition_loop_are_aligned():
    script = " ".join(f"{LONG_LINE} Stop {index}." for index in range(100))
    assert list_differences(script, script.replace("Stop 57", "Shop fifty-seven"), "en") == [("Stop", "Shop")]
    texts = "市場に行く。" * 60, "市場に行く。" * 59 + "しじょうに行く"
    assert list_differences(*texts, "ja", reading="イチバニイク。" * 60) == [("市場", "しじょう")]
    assert list_differences(script, "no " * 2000, "en")
    assert list_differences("駅で待つ", "駅で待つ" + "ね" * 2000, "ja")


@given(TEXTS, st.none() | TEXTS, TEXTS, LANGUAGES)
def test_stretches_cover_any_texts_in_order(script, reading, transcript, language):
    stretches = align_texts(script, reading, transcript, language)
    for side, text in ((1, script), (2, transcript)):
        words = [word for stretch in stretches for word in stretch[side]]
        assert [word[:3] for word in words] == [word[:3] for word in split_words(text, language)]
        assert all(word.text == text[word.start : word.end] != "" for word in words)
        offsets = [offset for word in words for offset in (word.start, word.end)]
        assert offsets == sorted(offsets)
    assert all(rivals for _, _, rivals in list_rival_readings(script, reading, language))
    assert list_differences(script, script, language, reading) == []
    diff = diff_transcript(script, reading, transcript, language, has_tail=False)
    if diff and split_words(transcript, language):
        assert "".join(text for kind, text in diff if kind != "missing") == transcript


def test_alignment_does_not_import_torch():
    code = (
        "import sys; from curation.scoring.text_alignment import align_texts;"
        "align_texts('colour', None, 'color', 'en'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
