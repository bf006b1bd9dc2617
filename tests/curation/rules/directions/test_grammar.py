"""Each construction moves, holds or asks about its axis. In `expected`, + and - move an axis and 0 holds it."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from curation.retakes import directions
from curation.rules.directions import descriptions, impressions
from curation.rules.directions.parser import parse_direction
from curation.rules.directions.semantics import DEFAULT_STEPS, LARGE_STEPS, SMALL_STEPS

SURE_DIRECTIONS = {
    "hesitant-": """shorter pauses|shorten the pause|tighten up the pauses|fewer breaks|cut the hesitation|pause less
        |no more pauses|keep the pauses short|the pauses are too long|make the pauses half as long|間を短く|間を詰めて
        |間を空けないで|間が長い|間を半分にして|よどみなく""",
    "hesitant+": "longer pauses|too few pauses|the pauses aren't long enough|間を詰めすぎ|間が足りない",
    "fast-": """lower the speed|half as fast|twice as slow|0.75x speed|cut the speed in half|unhurried|too fast
        |not so fast|there's no rush|hold your horses|you're rushing|too fast, take it down|slower, not faster
        |半分の速さ|速度を70%に|2倍遅く|急ぐな|早口はやめて|早口だね|そこまで速くなくていいです""",
    "fast+": """half as slow|120% speed|10 percent faster|tighter pacing|not fast enough|it's slow, speed it up
        |it's slow so speed it up|better, but still slow|faster but not too fast|as fast as you can|倍速で|速くしなさい
        |good but slow|少しずつ速く|テンポが遅いから上げて|テンポを落としすぎ|ゆっくりじゃなくて速く""",
    "fast0": """don't speed up|keep the pace|don't speed up or slow down
        |速くしないで|遅くならないように|速くしてはいけない""",
    "fast+ high0": """faster but not higher|faster without raising the pitch|faster at the same pitch
        |faster, don't change the pitch|faster but not too high
        |高くせずに速く|高さはそのままで速く|ピッチは変えずテンポだけ上げて""",
    "fast- high0": "slower without getting lower|低くならないようにゆっくり",
    "fast0 high0": "not faster or higher|keep the pace and pitch|高くも速くもしないで",
    "fast- high-": """too fast and high|lower the pitch and speed|pitch and speed down
        |高くて速すぎる|ピッチとテンポを下げて""",
    "powerful-": "powerless|low energy|tone down the anger|half the energy|力なく|怒りを抑えて",
    "hoarse-": "lose the rasp|かすれを取ってください",
    "bright-": "joyless|unhappy|too cheerful, tone it down|it's bright, make it darker|元気なく|明るさは控えめに",
    "bright+": """less joyless|it doesn't sound happy|you don't sound happy|it lacks joy|at least sound happy
        |元気がない|明るさが足りません""",
    "emotional-": "lowkey|expressionless|very little emotion|tone it down|無表情で|感情を込めないで|抑揚のない声で",
    "emotional+": "you sound like a robot|too little emotion|don't be so unemotional|抑揚がなさすぎる|棒読みはやめて",
}
UNSURE_DIRECTIONS = """highlight|softball|fasten it|faster and slower|too fast, speed it up|keep the pitch but go higher
    |it's slow, make it slower|never not cheerful|far from happy|anything but faster|not only faster but also higher
    |sarcastically cheerful|that was clear|it's getting faster|a bit sad|faster? no|faster or higher|add a short pause
    |shorter pace|work on the pauses|clear the tension|-10% speed|half asleep|make it "less" bright|the pitch
    |don't go faster and higher|高級感を出して|明るく暗く|高さはそのままで高く|速くなくはない|速くしなきゃ|早口を直して
    |ちょっと早口|速く高くしないで|値段が高い"""
# The level and the request, as in ("low", "lower"), of every phrase of the bank.
BANK_ENTRIES = {
    language: [
        (axis, sign, *entry.split("/"))
        for axis, ends in bank["axes"].items()
        for sign, entries in zip((-1, 1), ends, strict=True)
        for entry in entries
    ]
    for language, bank in directions.load_phrase_banks().items()
}
english_entries = st.sampled_from(BANK_ENTRIES["en"])
japanese_adverbs = st.sampled_from([entry for entry in BANK_ENTRIES["ja"] if entry[3].endswith(("く", "に"))])


def split_directions(text):
    return [direction.strip() for direction in text.split("|")]


def format_signs(wish):
    return {axis + ("+" if steps > 0 else "-" if steps < 0 else "0") for axis, steps in wish.items()}


@pytest.mark.parametrize(
    ("direction", "expected"),
    [(direction, expected) for expected, text in SURE_DIRECTIONS.items() for direction in split_directions(text)],
)
def test_a_known_construction_is_sure(direction, expected):
    parsed = parse_direction(direction)
    assert (format_signs(parsed.requested_change), parsed.is_sure) == ({*expected.split()}, True)


@pytest.mark.parametrize("direction", split_directions(UNSURE_DIRECTIONS))
def test_an_ambiguous_direction_is_unsure_and_says_why(direction):
    parsed = parse_direction(direction)
    assert not parsed.is_sure and (parsed.unknown_words or parsed.problems)


@pytest.mark.parametrize(
    ("direction", "steps"),
    [
        ("half as fast", -LARGE_STEPS),
        ("80% speed", -DEFAULT_STEPS),
        ("5% faster", SMALL_STEPS),
        ("slower, just a bit", -SMALL_STEPS),
    ],
)
def test_a_ratio_or_a_trailing_degree_sets_the_steps(direction, steps):
    assert parse_direction(direction).requested_change == {"fast": steps}


@given(
    english_entries,
    english_entries,
    st.sampled_from(["{} but not {}", "{} without getting {}", "{}, and don't make it any {}", "{}, but never {}"]),
)
def test_an_english_constraint_holds_its_axis_and_leaves_the_request(request_entry, held_entry, template):
    (axis, sign, _, request), (held_axis, _, _, comparative) = request_entry, held_entry
    assume(axis != held_axis)
    parsed = parse_direction(template.format(request, comparative))
    assert (parsed.requested_change, parsed.is_sure) == ({axis: sign * DEFAULT_STEPS, held_axis: 0}, True)


@given(
    japanese_adverbs,
    japanese_adverbs,
    st.sampled_from(["{1}せずに{0}", "{0}、でも{1}しないで", "{1}ならないように{0}"]),
)
def test_a_japanese_constraint_never_moves_its_axis_that_way(request_entry, held_entry, template):
    (axis, sign, _, request), (held_axis, held_sign, _, adverb) = request_entry, held_entry
    assume(axis != held_axis)
    parsed = parse_direction(template.format(request, adverb))
    assert not parsed.is_sure or (
        parsed.requested_change[axis] * sign > 0 and parsed.requested_change[held_axis] * held_sign <= 0
    )


@given(
    english_entries, st.sampled_from(["too {}", "not so {}", "less {}", "half as {}", "don't be {}", "stop being {}"])
)
def test_an_english_reversal_moves_the_other_way(entry, template):
    axis, sign, level, _ = entry
    assert parse_direction(template.format(level)).requested_change[axis] * sign < 0


@given(english_entries, st.sampled_from(["not {} enough", "twice as {}", "it isn't {} enough"]))
def test_a_shortfall_moves_the_same_way(entry, template):
    axis, sign, level, _ = entry
    assert parse_direction(template.format(level)).requested_change[axis] * sign > 0


@given(
    st.sampled_from(BANK_ENTRIES["en"] + BANK_ENTRIES["ja"]), st.sampled_from(["zorblax {}", "{} zorblax", "麒麟{}"])
)
def test_an_unknown_word_makes_any_direction_unsure(entry, template):
    assert not parse_direction(template.format(entry[3])).is_sure


@given(st.sampled_from([*BANK_ENTRIES]), st.data())
def test_opposite_requests_are_unsure(language, data):
    axis, sign, _, request = data.draw(st.sampled_from(BANK_ENTRIES[language]))
    opposite = data.draw(st.sampled_from([entry[3] for entry in BANK_ENTRIES[language] if entry[:2] == (axis, -sign)]))
    assert not parse_direction(f"{request}, {opposite}").is_sure


@given(st.sampled_from([*impressions.AXES]), st.sampled_from([-LARGE_STEPS, -SMALL_STEPS, 0, DEFAULT_STEPS]))
def test_a_reading_that_is_shown_can_be_typed_as_a_direction(axis, steps):
    assume(steps or axis in ("high", "fast"))
    parsed = parse_direction(str(descriptions.describe_axis_values({axis: steps})[0]))
    assert (parsed.requested_change, parsed.is_sure) == ({axis: steps}, True)


def test_moving_a_held_axis_either_way_lowers_the_fit():
    def compute_fit(pitch_steps):
        steps = impressions.to_vector({"fast": DEFAULT_STEPS, "high": pitch_steps})[len(impressions.AXES) :]
        return impressions.compute_fit(impressions._project_to_axes(steps), {"fast": DEFAULT_STEPS, "high": 0})

    assert [compute_fit(steps) for steps in (0, DEFAULT_STEPS, -DEFAULT_STEPS)] == pytest.approx([1, 0, 0], abs=0.01)
