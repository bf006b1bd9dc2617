"""Measures each style of a trained voice against that voice's neutral style, with the metrics of the corpus."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from statistics import fmean

from curation.errors import TakeroomError
from curation.formats.readers.audio_files import is_audio_name
from curation.formats.writers import style_bert_vits2
from curation.project.lookup import find_speaker
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.rules import emotions
from curation.rules.features import AcousticFeatures, MeasuredTake
from curation.rules.flags.silence import detect_silence
from curation.rules.speaker_stats import Baseline, SpeakerStats
from curation.scheduler import list_built_in_sentences
from curation.scoring import metrics
from db.ledger import Session
from db.lines import list_line_texts
from db.report import StoredTrainedStyle, StoredTrainedVoice, set_trained_voice
from db.speakers import list_speakers
from db.tables import Speaker
from models import audio
from models.audio import Audio
from models.engines.http.settings import normalise_base_url
from models.engines.http.style_bert_vits2 import synthesise_all_styles
from models.errors import BadAudioError

_MAX_SENTENCE_COUNT = 8
_MAX_TEXT_LENGTH = 100  # The limit of the Style-Bert-VITS2 server.


def measure_trained_voice(
    project: Project, speaker_name: str | None, source: Path | str, model_name: str | None = None
) -> str:
    """`source` is a directory of clips, or a server's URL. Store the result with a speaker, and return its name."""
    settings = project.settings
    with project.ledger.read() as session:
        speaker = _select_speaker(session, speaker_name)
        speaker_name, lines = speaker.name, list_line_texts(session, [speaker.id])
    if isinstance(source, Path):
        source_name, clips_by_style = source.resolve().name, _load_clips(source, {line.emotion for line in lines})
    else:
        texts = [line.text for line in sorted(lines, key=lambda line: line.emotion != emotions.NEUTRAL)]
        source_name, clips_by_style = _synthesise_clips(source, model_name, speaker_name, settings.language, texts)
    baseline_style, *ignored_styles = _list_neutral_styles(list(clips_by_style))

    extractor = ModelCache(project).get_feature_extractor(settings)
    features_by_style = {
        style: [
            AcousticFeatures.from_measurement(result.features, result.vectors)
            for result in map(extractor.extract_features, clips)
        ]
        for style, clips in clips_by_style.items()
    }
    _check_no_silence(features_by_style)
    baseline = Baseline.from_features(features_by_style[baseline_style])
    take_ids = count()
    takes_by_style = {
        # The clips have no script, and so no pace.
        style: [MeasuredTake(next(take_ids), emotions.canonicalise_emotion(style), item, 0.0) for item in features]
        for style, features in features_by_style.items()
        if style not in ignored_styles
    }
    stats = SpeakerStats.from_takes(list(chain.from_iterable(takes_by_style.values())))
    trained_voice: StoredTrainedVoice = {
        "source": source_name,
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
        "neutral": baseline_style,
        "band": baseline.band,
        "styles": [
            _summarise_style(style, takes, stats, baseline, settings.ranking) for style, takes in takes_by_style.items()
        ],
    }
    with project.ledger.write() as session:
        set_trained_voice(find_speaker(session, speaker_name), trained_voice)
    return speaker_name


def _select_speaker(session: Session, name: str | None) -> Speaker:
    if name:
        return find_speaker(session, name)
    if len(speakers := list_speakers(session)) != 1:
        raise TakeroomError(
            "report.speaker_required", "Name the speaker whose corpus it was trained on, with --speaker."
        )
    return speakers[0]


def _load_clips(directory: Path, corpus_emotions: Iterable[str]) -> dict[str, list[Audio]]:
    """A clip's style is the name of its subdirectory, or else an emotion in its file name, as in joy_01.wav."""
    if not directory.is_dir():
        raise TakeroomError("report.not_a_directory", '"{path}" is not a directory.', path=directory)
    emotion_keys = set(map(emotions.get_comparison_key, corpus_emotions))

    def is_emotion(word: str) -> bool:
        return emotions.is_standard_emotion(word) or emotions.get_comparison_key(word) in emotion_keys

    clips_by_style = defaultdict(list)
    for path in sorted(path for path in directory.rglob("*") if is_audio_name(path.name)):
        words = filter(None, re.split(r"[\W\d_]+", path.stem))
        style = path.parent.name if path.parent != directory else next(filter(is_emotion, words), None)
        if style is None:
            raise TakeroomError(
                "report.unknown_style",
                'The style of "{path}" is not clear. Put each style in a subdirectory.',
                path=path,
            )
        try:
            clips_by_style[style].append(audio.decode_audio(audio.read_audio_bytes(path))[0])
        except BadAudioError as error:
            raise TakeroomError("report.unreadable_clip", '"{path}": {cause}', path=path, cause=error) from error
    return clips_by_style


def _synthesise_clips(
    url: str, model_name: str | None, speaker_name: str, language: str, corpus_texts: Iterable[str]
) -> tuple[str, dict[str, list[Audio]]]:
    """Every style gets the same texts, neutral ones first, so that the text cannot affect the comparison."""
    candidates = dict.fromkeys([*list_built_in_sentences(emotions.NEUTRAL, language, set()), *corpus_texts])
    texts = [text for text in candidates if 0 < len(text) <= _MAX_TEXT_LENGTH][:_MAX_SENTENCE_COUNT]
    try:
        base_url = normalise_base_url(url)
    except ValueError as error:
        raise TakeroomError("report.invalid_url", "{cause}.", cause=error) from error
    language_code = style_bert_vits2.FORMAT.get_language_code(language)
    return synthesise_all_styles(base_url, model_name, speaker_name, language_code, texts)


def _list_neutral_styles(styles: Sequence[str]) -> list[str]:
    """Style-Bert-VITS2's "Neutral" is the mean of all styles, so it is sorted after a recorded neutral style."""
    neutral_styles = [style for style in styles if emotions.canonicalise_emotion(style) == emotions.NEUTRAL]
    if not styles:
        raise TakeroomError("report.no_clips", "A trained voice needs a neutral style and another, but it has no clip.")
    if not neutral_styles or len(styles) < 2:
        raise TakeroomError(
            "report.too_few_styles",
            "A trained voice needs a neutral style and another. Found: {styles}.",
            styles=styles,
        )
    return sorted(neutral_styles, key=lambda style: style == "Neutral")


def _check_no_silence(features_by_style: Mapping[str, Sequence[AcousticFeatures]]) -> None:
    for style, clip_features in features_by_style.items():
        if any(map(detect_silence, clip_features)):
            raise TakeroomError("report.silent_clip", "A clip of the style {style} is silent.", style=style)


def _summarise_style(
    style: str, takes: Sequence[MeasuredTake], stats: SpeakerStats, baseline: Baseline, ranking: str
) -> StoredTrainedStyle:
    comparisons = [metrics.compare_with_baseline(take, stats, baseline, ranking) for take in takes]
    flat_count = sum(bool(comparison.flat_flag) for comparison in comparisons)
    return {
        "style": style,
        "clips": len(takes),
        "cosine": fmean(comparison.cosine for comparison in comparisons),
        "expression": fmean(comparison.expression for comparison in comparisons),
        "flat": emotions.needs_anchor(emotions.canonicalise_emotion(style)) and 2 * flat_count > len(takes),
    }
