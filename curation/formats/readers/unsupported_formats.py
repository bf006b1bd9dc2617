"""Rejects subtitles, markup and binary documents, whose time codes and tags would otherwise become script lines."""

import re
from pathlib import Path

from curation.errors import TakeroomError
from curation.messages.message import Message

_UNSUPPORTED_SUFFIXES = frozenset(
    """.srt .vtt .ass .ssa .sbv .sub .lrc .smi .ttml .dfxp .textgrid .eaf
    .rtf .html .htm .xhtml .mht .xml .ssml .fdx .md .markdown .rst .tex .yaml .yml .toml
    .pdf .doc .docx .odt .pages .epub .pptx .xls .xlsb .ods .numbers""".split()  # noqa: SIM905
)
_BINARY_SIGNATURES = {
    b"%PDF-": "PDF",
    b"PK\x03\x04": "ZIP/DOCX/XLSX",
    b"\xd0\xcf\x11\xe0": "DOC/XLS",
    b"\x1f\x8b\x08": "gzip",
}
_TIME = r"(?:\d+:)?\d+:\d\d(?:[.,:]\d+)?"
# Other tags, such as <laugh>, are cues in a transcript.
_TAGS = "html|head|body|meta|div|p|span|table|h[1-6]|ul|ol|speak|tt|sami"
_TIME_CODED_TEXT = Message("reader.time_coded_text", "time-coded text")
_TEXT_SIGNATURES: dict[str | Message, str] = {
    "RTF": r"\A\s*\{\\rtf",
    "WebVTT": r"\A\s*WEBVTT\b",
    "SRT": rf"^ *{_TIME} *--?> *{_TIME}(?:[ \t]+\w+:\S+)*[ \t]*$",
    "ASS": rf"^\[Script Info\]|^Dialogue: *[\w=]+,{_TIME},",
    "SBV": r"\A\s*\d+:\d\d:\d\d\.\d{3},\d+:\d\d:\d\d\.\d{3}[ \t]*$",
    "MicroDVD": r"\A\s*\{\d+\}\{\d+\}",
    _TIME_CODED_TEXT: rf"^\[{_TIME}(?: *--?> *{_TIME})?\].*\s+\[{_TIME}|\A\s*\[{_TIME}(?: *--?> *{_TIME})?\]",
    "Praat TextGrid": r'\A\s*(?:File type = )?"ooTextFile',
    "HTML/XML": rf"(?i:\A\s*<(?:\?xml|!doctype|!--|(?:{_TAGS})[\s>]))|\A\s*<([\w:-]+)[^<>]*>\s*<(?s:.*)</\1>\s*\Z",
    "LaTeX": r"^\\(?:documentclass|begin\{document\})",
}
_TEXT_PATTERNS = {name: re.compile(pattern, re.MULTILINE) for name, pattern in _TEXT_SIGNATURES.items()}


def check_suffix(path: Path, source: str) -> None:
    if (suffix := path.suffix.lower()) in _UNSUPPORTED_SUFFIXES:
        raise TakeroomError(
            "reader.unsupported_suffix",
            "{source}: {suffix} files are not supported. Save the lines as plain text, CSV or .xlsx.",
            source=source,
            suffix=suffix,
        )


def check_binary_signature(data: bytes, source: str) -> None:
    for signature, name in _BINARY_SIGNATURES.items():
        if data.startswith(signature):
            raise _build_content_error(source, name)


def check_text_signature(prefix: str, source: str) -> None:
    for name, pattern in _TEXT_PATTERNS.items():
        if pattern.search(prefix):
            raise _build_content_error(source, name)


def _build_content_error(source: str, format_name: str | Message) -> TakeroomError:
    return TakeroomError(
        "reader.unsupported_content",
        "{source}: its content is {format}, not text to speak. Save the lines as plain text, CSV or .xlsx.",
        source=source,
        format=format_name,
    )
