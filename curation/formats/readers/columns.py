"""Assigns the columns of a table to the fields of `Entry`."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from rapidfuzz import fuzz

from curation.formats.readers.entry import ColumnError, ParseResult
from curation.formats.readers.options import IGNORED_FIELD
from curation.messages.message import Message
from curation.rules.sanitizing import escape_controls
from db.enums import LineRole

SAMPLE_ROW_COUNT = 1_000  # The rows whose values resolve an ambiguous heading.
# By priority, for a table with several columns for one field. "No." is not an id: an inserted row would shift it.
_HEADINGS_BY_FIELD = {
    "text": "text sentence transcription transcript dialogue utterance script "
    "テキスト 台詞 セリフ せりふ 本文 文章 文 原稿 台本 書き起こし 文字起こし dialog linetext line lines",
    "id": "scriptid lineid id utteranceid uttid 台詞id セリフid",
    "emotion": "emotion style mood 感情 感情ラベル スタイル emotions feeling feelings 気持ち",
    "speaker": "speaker speakername speakerid spk character 話者 話者名 キャラクター キャラ キャラ名 役名 "
    "charactername キャラクター名 役 actor actorname voiceactor 声優",
    "reading": "reading normalizedtext normalisedtext kana yomi "
    "読み よみ ヨミ 読み仮名 読みがな 読み方 ふりがな フリガナ",
    "role": "role",
    "audio": "audio audiofilepath audiofile audiopath wav wavpath wavfile filepath filename file path clip "
    "音声 音声ファイル 音声ファイル名 音声パス ファイル ファイル名 ファイルパス パス",
    "seed": "seed シード シード値",
    "language": "language lang 言語",
    "offset": "offset",
}
_RANKED_FIELDS_BY_HEADING = {
    heading: (field_name, rank)
    for field_name, headings in _HEADINGS_BY_FIELD.items()
    for rank, heading in enumerate(headings.split())
}
_MAPPED_RANK, _LAST_RANK = -1, len(_RANKED_FIELDS_BY_HEADING)
_LINE_NUMBER = re.compile(r"[\w#.-]*\d[\w.-]*", re.ASCII)
_MIN_ROLE_SIMILARITY = 70  # Percent.


def count_header_fields(cells: Sequence[str], mapping: Mapping[str, str]) -> int:
    """Return the number of fields that `cells` name as a header row; 0 unless they include text or audio."""
    field_names = {field_name for field_name, _ in _rank_headings(cells, mapping).values()}
    return len(field_names) if field_names & {"text", "audio"} else 0


def build_column_labels(cells: Sequence[str]) -> list[str]:
    """Return the name of each column in messages and mappings. Users type "column 3", so it is never translated."""
    return [escape_controls(" ".join(cell.split())) or f"column {number}" for number, cell in enumerate(cells, 1)]


def assign_columns(
    source: str | Message, headings: Sequence[str], sample_rows: Sequence[Sequence[str]], mapping: Mapping[str, str]
) -> dict[str, int]:
    """Return the column index of each field that the table has."""
    candidates = []
    for index, (field_name, rank) in _rank_headings(headings, mapping).items():
        values = [row[index] for row in sample_rows if index < len(row) and row[index] not in ("", headings[index])]
        if rank != _MAPPED_RANK and get_heading_key(headings[index]) in ("line", "lines") and _are_line_numbers(values):
            continue
        if rank != _MAPPED_RANK and field_name == "role" and _are_character_names(values, len(sample_rows)):
            field_name, rank = "speaker", _LAST_RANK
        candidates.append((field_name, rank, index))
    columns = {field_name: index for field_name, _, index in sorted(candidates, reverse=True)}
    for field_name, rank, index in candidates:
        if index != columns[field_name] and (field_name, rank, columns[field_name]) in candidates:
            labels = build_column_labels(headings)
            raise ColumnError(
                "reader.duplicate_column",
                '{source} has more than one column for "{field}": "{first_heading}" and "{second_heading}". '
                "Keep one, or ignore the other (--column HEADING=-).",
                headings=labels,
                source=source,
                field=field_name,
                first_heading=labels[columns[field_name]],
                second_heading=labels[index],
            )
    return columns


def record_columns(
    result: ParseResult, labels: Sequence[str], columns: Mapping[str, int], indexes: Iterable[int]
) -> None:
    """Add each column at `indexes` to `result.used_columns` or `result.ignored_columns`."""
    fields_by_index = {index: field_name for field_name, index in columns.items()}
    for index in sorted(indexes):
        if index in fields_by_index:
            result.used_columns[labels[index]] = fields_by_index[index]
        elif labels[index] not in result.ignored_columns:
            result.ignored_columns.append(labels[index])


def find_unmatched_headings(result: ParseResult, mapping: Mapping[str, str]) -> list[str]:
    """Return the headings in `mapping` that no table of `result` has."""
    labels = [*result.used_columns, *result.ignored_columns]
    return [heading for heading in mapping if not find_heading_indexes(heading, labels)]


def find_heading_indexes(heading: str, labels: Sequence[str]) -> list[int]:
    key = _normalise_heading(heading)
    exact_indexes = [index for index, label in enumerate(labels) if label == heading]
    return exact_indexes or [index for index, label in enumerate(labels) if _normalise_heading(label) == key]


@lru_cache(1024)
def get_heading_key(cell: str) -> str:
    """Return the normalised heading without a parenthesised suffix, as in "Text (English)"."""
    return re.sub(r"(?<=\w)\(.*\)$", "", _normalise_heading(cell))


def _normalise_heading(cell: str) -> str:
    return re.sub(r"[\s_*:\xad\u200b-\u200f\u2060-]+", "", unicodedata.normalize("NFKC", cell).casefold())


def _rank_headings(headings: Sequence[str], mapping: Mapping[str, str]) -> dict[int, tuple[str, int]]:
    """Return the field name and the rank of each recognised column, by index."""
    keys = enumerate(map(get_heading_key, headings))
    ranked_fields = {index: _RANKED_FIELDS_BY_HEADING[key] for index, key in keys if key in _RANKED_FIELDS_BY_HEADING}
    labels = build_column_labels(headings) if mapping else []
    for heading, field_name in mapping.items():
        ranked_fields |= dict.fromkeys(find_heading_indexes(heading, labels), (field_name, _MAPPED_RANK))
    return {index: ranked_field for index, ranked_field in ranked_fields.items() if ranked_field[0] != IGNORED_FIELD}


def _are_line_numbers(values: Sequence[str]) -> bool:
    return 2 * sum(bool(_LINE_NUMBER.fullmatch(value)) for value in values) > len(values)


def _are_character_names(values: Sequence[str], row_count: int) -> bool:
    """False for a mostly empty column or one with a misspelt "anchor", so that its invalid roles are reported."""
    names, roles = {_normalise_heading(value) for value in values}, [role.value for role in LineRole]
    similar_count = sum(any(fuzz.ratio(name, role) >= _MIN_ROLE_SIMILARITY for role in roles) for name in names)
    has_role = not names.isdisjoint(roles) or 2 * similar_count > len(names)
    return 2 * len(values) > row_count and not has_role
