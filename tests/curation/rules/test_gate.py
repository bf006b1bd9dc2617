import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.rules import gate
from curation.scoring import metrics


def compute_ratio_and_tail(script, transcript, language):
    return metrics.compute_match_ratio(script, transcript, language), metrics.compute_tail(script, transcript, language)


@pytest.mark.parametrize(
    ("ratio", "tail", "passes"),
    [(0.82, 2, True), (0.81, 1, False), (1, 3, False), (0.70, 0, True), (0.69, 0, False), (0.75, 1, False)],
)
def test_either_condition_passes(ratio, tail, passes):
    assert (gate.list_failure_reasons(ratio, tail, False, gate.Thresholds()) == []) is passes


@given(st.floats(0, 1), st.integers(0, 5), st.floats(0, 1), st.integers(0, 4), st.floats(0, 1))
def test_every_failure_has_a_reason(ratio, tail, min_ratio, max_tail, min_ratio_without_tail):
    passes = (ratio >= min_ratio and tail <= max_tail) or (ratio >= min_ratio_without_tail and tail == 0)
    assert (
        bool(
            gate.list_failure_reasons(ratio, tail, False, gate.Thresholds(min_ratio, max_tail, min_ratio_without_tail))
        )
        is not passes
    )


def test_silent_take_fails_with_any_transcript():
    assert [str(reason) for reason in gate.list_failure_reasons(1, 0, True, gate.Thresholds())] == [
        "The take is silent."
    ]


@pytest.mark.parametrize(
    ("language", "script", "transcript"),
    [
        ("ja", "みかんを三十五個ください", "ミカンを35個下さい"),
        ("ja", "きれいな花ですね", "綺麗な花ですね。"),
        ("ja", "ｺｰﾋｰを２杯", "コーヒーを二杯"),
        ("ja", "少々お待ちを", "しょうしょうおまちを"),
        ("en", "I packed forty-two boxes", "I packed 42 boxes."),
        ("en", "It's eleven o'clock.", "It is 11:00"),
        ("en", "Mister Hale can’t pay five dollars", "Mr. Hale cannot pay $5."),
        ("en", "one thousand five hundred steps", "1500 steps"),
        ("en", "in nineteen ninety on the third", "In 1990, on the 3rd"),
        ("de", "Die Straße", "DIE STRASSE!"),
    ],
)
def test_spelling_is_no_mismatch(language, script, transcript):
    assert compute_ratio_and_tail(script, transcript, language) == (1, 0)


@pytest.mark.parametrize(
    ("language", "script", "transcript"),
    [("hi", "दिन", "दान"), ("en", "Open the gate.", ""), ("ja", "駅で待っています", "ご視聴ありがとうございました")],
)
def test_other_words_are_a_mismatch(language, script, transcript):
    assert compute_ratio_and_tail(script, transcript, language)[0] < 0.7


@pytest.mark.parametrize(
    ("language", "script", "transcript", "tail"),
    [
        ("ja", "こんにちは", "こんにちわー", 1),
        ("ja", "こんにちは", "こんにちわ〜", 1),
        ("ja", "こんにちは。", "こんにちはぁ！", 1),
        ("ja", "こんにちは", "こんにちわあああ", 3),
        ("ja", "そう思う", "そう思うー", 1),
        ("ja", "ありがとう", "ありがとうーーっ", 2),
        ("ja", "やったー！", "やったーーー！", 2),
        ("ja", "やったー！", "やったー!", 0),
        ("ja", "コーヒー", "コーヒー", 0),
        ("ja", "珈琲", "コーヒー", 0),
        ("ja", "最高", "サイコー", 0),
        ("ja", "ありがとう", "ありがとー", 0),
        ("ja", "可愛い", "かわいい", 0),
        ("ja", "長椅子", "ソファ", 0),
        ("en", "Oh no", "Oh noooo!", 3),
        ("en", "Nooo!", "Nooo", 0),
        ("en", "Me too", "Me too", 0),
        ("en", "one thousand", "1000", 0),
        ("en", "Richard the Third", "Richard III.", 0),
        ("en", "Richard III", "Richard Ⅲ", 0),
        ("en", "Hi", "HIII", 2),
    ],
)
def test_tail_counts_unscripted_elongation(language, script, transcript, tail):
    assert compute_ratio_and_tail(script, transcript, language)[1] == tail


@given(st.text(max_size=30), st.text(max_size=30), st.sampled_from(["en", "ja", "hi"]))
def test_any_text_gives_a_ratio_in_range(script, transcript, language):
    ratio, tail = compute_ratio_and_tail(script, transcript, language)
    assert 0 <= ratio <= 1
    assert tail >= 0
    assert compute_ratio_and_tail(script, script, language)[1] == 0
