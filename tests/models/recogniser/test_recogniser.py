import copy

import numpy as np
import pytest
import torch
import whisper
from hypothesis import given
from hypothesis import strategies as st
from whisper.tokenizer import get_tokenizer

from models.recogniser import device_check, precision
from models.recogniser.fast import FastRecogniser, RecognitionRequest
from models.recogniser.result import Comparison, get_comparison_scores
from models.recogniser.speculative import Hypothesis
from models.recogniser.standard import StandardRecogniser
from models.recogniser.validation import VALIDATION_CLIP_COUNT, ValidatingRecogniser, compute_transcript_distance
from models.recogniser.weights import create_random_whisper, load_whisper
from models.recogniser.windows import ScriptSize, Segment, compute_token_limit

BENGALI_SENTENCE = "আমি আজ সকালে বাজারে গিয়ে অনেক তাজা সবজি আর মাছ কিনে বাড়ি ফিরেছি। "
TELUGU_SENTENCE = "నేను ఈ రోజు ఉదయం బజారుకు వెళ్లి తాజా కూరగాయలు కొన్నాను. "
HINDI_SENTENCE = "मैं आज सुबह बाज़ार जाकर बहुत सारी ताज़ी सब्ज़ियाँ खरीद लाया। "


@pytest.fixture(scope="module")
def base_model():
    return load_whisper("base")


@pytest.fixture(scope="module")
def fast_recogniser(base_model):
    model = copy.deepcopy(base_model)
    precision.move_to_device(model, "cpu")
    return FastRecogniser(model, "en")


@pytest.fixture(scope="module")
def transcripts(fast_recogniser, speech):
    return fast_recogniser.transcribe_clips(*speech)


def test_fast_path_matches_the_standard_path_on_real_speech(base_model, speech, transcripts):
    clips, scripts = speech
    standard_transcripts = StandardRecogniser(base_model, "en").transcribe_clips(clips)
    assert compute_transcript_distance(list(zip(standard_transcripts, transcripts, strict=True))) == 0
    assert compute_transcript_distance(list(zip(scripts, transcripts, strict=True))) < 0.1


def test_transcript_is_independent_of_the_script_and_the_batch(fast_recogniser, speech, transcripts):
    clips, scripts = speech
    assert fast_recogniser.transcribe_clips(clips, scripts[1:] + scripts[:1]) == transcripts
    assert fast_recogniser.transcribe_clips(clips, ["He was not an old woman.", "<|endoftext|>", ""]) == transcripts
    assert [
        fast_recogniser.transcribe_clips([clip], [script])[0] for clip, script in zip(clips, scripts, strict=True)
    ] == transcripts


def test_half_precision_gives_the_same_transcript(base_model, speech, transcripts):
    model = copy.deepcopy(base_model)
    precision.convert_to_half(model)
    clips, scripts = speech
    assert FastRecogniser(model, "en").transcribe_clips(clips[:1], scripts[:1]) == transcripts[:1]


def test_long_clip_is_transcribed_timed_and_scored_to_its_end(fast_recogniser, speech):
    first, second, last = speech[0]
    clip = np.concatenate([second, first] * 4 + [last])
    assert len(clip) > 35 * 16_000

    def list_comparisons(transcript):
        start = transcript.rindex("himself")
        return [Comparison(start, start + 7, "Helen", "himself"), Comparison(0, len(transcript), "", transcript)]

    ((transcript, evidence),) = fast_recogniser.recognise_clips([RecognitionRequest(clip, "", list_comparisons)])
    start, end, onset, _ = evidence["tokens"][-1]
    assert transcript[start:end] == "himself"
    assert len(clip) / 16_000 - 1.5 < onset < len(clip) / 16_000
    assert evidence["tokens"] == sorted(evidence["tokens"], key=lambda token: token[2])
    assert [get_comparison_scores(evidence)[pair].log_odds > 7 for pair in list_comparisons(transcript)] == [True] * 2


def test_comparison_scores_equal_those_of_openai_whisper(base_model, fast_recogniser, speech, transcripts):
    clip, transcript = speech[0][0], transcripts[0]
    end = len(transcript.rstrip("."))
    start = transcript.rindex(" ")
    comparisons = [Comparison(start, end, wording, transcript[start:end]) for wording in (" cat", " big red cat", "")]
    request = RecognitionRequest(clip, "", lambda _: comparisons)
    segments = [Segment(0, clip, " " + transcript)]
    _, evidence = fast_recogniser.trace_segments(request, segments, is_padding_exact=True)

    tokenizer = get_tokenizer(True, language="en", task="transcribe")
    audio_features = base_model.encoder(whisper.log_mel_spectrogram(whisper.pad_or_trim(clip))[None])

    def compute_log_probability(text):
        tokens = torch.tensor(
            [*tokenizer.sot_sequence_including_notimestamps, *tokenizer.encode(" " + text), tokenizer.eot]
        )
        return (
            base_model.decoder(tokens[None], audio_features)[0, 3:-1].log_softmax(1).gather(1, tokens[4:, None]).sum()
        )

    for comparison, score in get_comparison_scores(evidence).items():
        other_text = transcript[:start] + comparison.expected + transcript[end:]
        expected = compute_log_probability(transcript) - compute_log_probability(other_text)
        assert score.log_odds == pytest.approx(float(expected), abs=0.05)
    assert len(evidence["comparisons"]) == 3


def test_word_evidence_is_independent_of_the_script_and_the_batch(fast_recogniser, speech):
    def list_comparisons(transcript):
        return [Comparison(0, transcript.index(" "), "Nobody", transcript.split()[0])]

    def list_values(recognition):
        evidence = recognition.word_evidence
        return [value for row in [*evidence["tokens"], evidence["comparisons"][0][1]] for value in row]

    requests = [RecognitionRequest(clip, script, list_comparisons) for clip, script in zip(*speech, strict=True)]
    for request, recognition in zip(requests, fast_recogniser.recognise_clips(requests), strict=True):
        (single,) = fast_recogniser.recognise_clips([request._replace(script="")])
        assert list_values(single) == pytest.approx(list_values(recognition), abs=0.021)


@pytest.mark.parametrize("sample_count", [1, 16_000])
def test_empty_transcript_is_scored(fast_recogniser, sample_count):
    comparison = Comparison(0, 0, "word " * 600, "")
    request = RecognitionRequest(np.zeros(sample_count, np.float32), "", lambda _: [comparison])
    transcript, evidence = fast_recogniser.trace_segments(request, [])
    assert (transcript, evidence["tokens"]) == ("", [])
    assert get_comparison_scores(evidence)[comparison].log_odds > 0


def test_out_of_memory_error_reduces_the_batch_size(fast_recogniser, speech, transcripts, monkeypatch):
    decode_batch = fast_recogniser._decode_batch

    def decode_single_window(tasks):
        if len(tasks) > 1:
            raise torch.OutOfMemoryError
        return decode_batch(tasks)

    monkeypatch.setattr(fast_recogniser, "_max_batch_frames", fast_recogniser._max_batch_frames)
    monkeypatch.setattr(fast_recogniser, "_decode_batch", decode_single_window)
    assert fast_recogniser.transcribe_clips(*speech) == transcripts


def test_128_mel_bins_match_the_standard_path_and_a_loop_terminates():
    model = create_random_whisper(
        "large-v3-turbo", n_audio_layer=2, n_text_layer=1, n_audio_state=320, n_text_state=320
    )
    noise = np.random.default_rng(1).standard_normal(30 * 16_000, np.float32) / 10
    assert device_check.compute_logit_error(model, model, [noise]) < 1e-3
    recogniser = FastRecogniser(model, "ja")
    steps = []
    decode_step = recogniser._decoder._decoder.decode_step
    recogniser._decoder._decoder.decode_step = lambda *arguments: steps.append(1) or decode_step(*arguments)
    recogniser.transcribe_clips([noise[:16_000]], [""])
    assert 0 < len(steps) <= compute_token_limit(16_000, ScriptSize(0, 0))  # Fewer if a loop is speculated.


def test_device_check_detects_different_weights():
    model, other_model = (create_random_whisper("tiny", seed, n_audio_layer=1, n_text_layer=1) for seed in (0, 1))
    logit_error = device_check.compute_logit_error(model, other_model, [np.ones(16_000, np.float32)])
    assert logit_error > device_check.MAX_LOGIT_ERROR


@pytest.fixture(scope="module")
def repeating_model():
    """Outputs the token "a" up to the token limit, so a transcript's length is its token count."""
    model = create_random_whisper("tiny", n_audio_layer=1, n_text_layer=1, n_audio_state=64, n_text_state=64)
    (token,) = StandardRecogniser(model, "ja").encode_script("a")
    model.decoder.ln.weight.zero_()
    model.decoder.ln.bias.fill_(1)
    model.decoder.token_embedding.weight[token] = 1
    return model


@pytest.mark.parametrize("recogniser_class", [FastRecogniser, StandardRecogniser])
@pytest.mark.parametrize(
    ("language", "script", "seconds"),
    [("bn", BENGALI_SENTENCE, 4), ("hi", HINDI_SENTENCE * 4, 17), ("te", TELUGU_SENTENCE * 6, 24)],
    ids=["short Bengali", "long Hindi", "Telugu beyond the context"],
)
def test_transcript_can_be_as_long_as_the_script(repeating_model, recogniser_class, language, script, seconds):
    script_token_count = len(StandardRecogniser(repeating_model, language).encode_script(script))
    assert script_token_count > compute_token_limit(seconds * 16_000, ScriptSize(0, 0))
    clip = np.random.default_rng(0).normal(0, 0.05, seconds * 16_000).astype(np.float32)
    (transcript,) = recogniser_class(repeating_model, language).transcribe_clips([clip], [script])
    assert transcript.count("a") > script_token_count


def test_split_clip_keeps_its_words_and_takes_none_from_the_script(base_model, fast_recogniser, speech, transcripts):
    clip, script = np.concatenate(speech[0]), TELUGU_SENTENCE * 6
    standard_recogniser = StandardRecogniser(base_model, "en")
    assert len(standard_recogniser.split_clip(clip, script)) > 1
    for recogniser in (fast_recogniser, standard_recogniser):
        (transcript,) = recogniser.transcribe_clips([clip], [script])
        assert transcript.isascii()
        assert compute_transcript_distance([(transcript, " ".join(transcripts))]) < 0.1


token_lists = st.lists(st.integers(1, 5), max_size=20)


@given(token_lists, token_lists, st.integers(1, 8), st.integers(1, 25))
def test_speculative_decoding_gives_exactly_the_greedy_tokens(expected_tokens, draft, max_draft_tokens, token_limit):
    def predict_token(prefix):
        return [*expected_tokens, 0][len(prefix)] if prefix == expected_tokens[: len(prefix)] else 9

    hypothesis = Hypothesis(draft, token_limit, end_token=0)
    while not hypothesis.is_finished:
        proposal = list(hypothesis.propose_tokens(max_draft_tokens))
        greedy_tokens = [predict_token(hypothesis.tokens + proposal[:count]) for count in range(len(proposal) + 1)]
        hypothesis.accept_tokens(proposal, greedy_tokens)
    assert hypothesis.tokens == expected_tokens[:token_limit]


class FakeRecogniser:
    def __init__(self, transcript):
        self.transcript = transcript

    def transcribe_clips(self, clips, scripts):
        return [self.transcript] * len(clips)

    def transcribe_segments(self, clip, script):
        return [self.transcript]

    def join_segments(self, segments):
        return "".join(segments)

    def recognise_clips(self, requests):
        return [(self.transcript, False)] * len(requests)

    def trace_segments(self, request, segments, is_padding_exact):
        return self.join_segments(segments), is_padding_exact


@pytest.mark.parametrize(("fast_transcript", "is_valid"), [("the gate is open", True), ("The cat is often.", False)])
def test_fast_path_is_used_only_if_it_passes_validation(fast_transcript, is_valid):
    warnings, standard_transcript, clip_count = [], "The gate is open.", VALIDATION_CLIP_COUNT + 1
    recogniser = ValidatingRecogniser(
        FakeRecogniser(standard_transcript), FakeRecogniser(fast_transcript), warnings.append
    )
    results = recogniser.recognise_clips([RecognitionRequest(np.ones(9), "", lambda _: ())] * clip_count)
    transcripts = [transcript for transcript, _ in results]
    expected_last = fast_transcript if is_valid else standard_transcript
    assert transcripts == [standard_transcript] * VALIDATION_CLIP_COUNT + [expected_last]
    assert bool(warnings) is results[-1][1] is not is_valid
