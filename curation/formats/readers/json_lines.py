"""JSON Lines, as in NeMo manifests and audiofolder metadata; also a JSON array of the same objects."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice

from curation.errors import TakeroomError
from curation.formats.readers.columns import SAMPLE_ROW_COUNT, assign_columns, build_column_labels, record_columns
from curation.formats.readers.entry import MAX_ROWS, ColumnError, ParseResult, build_row_limit_error, create_entry
from curation.formats.readers.locations import describe_location


def read_json_lines(source: str, lines: Iterable[str], mapping: Mapping[str, str]) -> ParseResult:
    result, records = ParseResult(), _decode_records(source, lines)
    sample_records = list(islice(records, SAMPLE_ROW_COUNT))

    @lru_cache(1024)
    def assign_keys(keys: tuple[str, ...]) -> dict[str, str]:
        objects = (record for _, record in sample_records if isinstance(record, dict))
        rows = [[_convert_to_text(record.get(key)) for key in keys] for record in objects]
        columns = assign_columns(source, keys, rows, mapping)
        record_columns(result, build_column_labels(keys), columns, range(len(keys)))
        return {field_name: keys[index] for field_name, index in columns.items()}

    for row_number, record in chain(sample_records, records):
        if not isinstance(record, dict):
            raise TakeroomError(
                "reader.json_not_object",
                "{location}: it is not an object such as {example}.",
                location=describe_location(source, row_number),
                example='{"text": "..."}',
            )
        values = {field_name: record[key] for field_name, key in assign_keys(tuple(record)).items()}
        if isinstance(values.get("audio"), dict):  # The format of Hugging Face `datasets`.
            values["audio"] = values["audio"].get("path")
        if nested_field := next((name for name, value in values.items() if isinstance(value, list | dict)), None):
            raise TakeroomError(
                "reader.json_nested_value",
                '{location}: its "{field}" must be text.',
                location=describe_location(source, row_number),
                field=nested_field,
            )
        entry = create_entry(source, row_number, {name: _convert_to_text(value) for name, value in values.items()})
        entry.is_separate_line = "audio_filepath" in record
        result.entries.append(entry)
    if not any(entry.text or entry.audio for entry in result.entries):
        raise ColumnError(
            "reader.json_missing_text",
            '{source} has no object with a "text".',
            headings=[*result.used_columns, *result.ignored_columns],
            source=source,
        )
    return result


def _decode_records(source: str, lines: Iterable[str]) -> Iterator[tuple[int, object]]:
    # Numbers are decoded as strings, so that a seed keeps every digit.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
    content, offset, row_number = "".join(lines), 0, 1
    if content.count("{") + content.count("[") > 3 * MAX_ROWS or content.count(",") > 20 * MAX_ROWS:
        raise build_row_limit_error(source)  # One line may contain every record, and decoding it would need gigabytes.
    try:
        while (start := json.decoder.WHITESPACE.match(content, offset).end()) < len(content):  # type: ignore[attr-defined]
            row_number += content.count("\n", offset, start)
            record, offset = decoder.raw_decode(content, start)
            yield from enumerate(record, 1) if isinstance(record, list) else [(row_number, record)]
            row_number += content.count("\n", start, offset)
    except json.JSONDecodeError as error:
        raise TakeroomError(
            "reader.invalid_json",
            "{location}: it is not JSON ({cause}).",
            location=describe_location(source, error.lineno),
            cause=error.msg,
        ) from error
    except RecursionError as error:
        raise TakeroomError(
            "reader.json_too_deep",
            "{location}: it is nested too deeply.",
            location=describe_location(source, row_number),
        ) from error


def _convert_to_text(value: object) -> str:
    return "" if value is None else str(value).strip()
