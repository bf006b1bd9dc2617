"""The options of an export. Their names are those of the command's options."""

from dataclasses import dataclass

from curation.errors import TakeroomError
from curation.export.format_registry import FORMATS

_MAX_VALIDATION_FRACTION = 0.5
_MIN_LOUDNESS_LUFS, _MAX_LOUDNESS_LUFS = -60, -5


@dataclass(frozen=True)
class ExportOptions:
    format: str  # A key of `FORMATS`.
    speaker: str | None = None
    trim: bool = False
    loudness: float | None = None  # In LUFS.
    validation: float = 0.0  # The fraction of the takes that goes to validation/.
    split_seed: int = 0


def validate_options(options: ExportOptions) -> None:
    if options.format not in FORMATS:
        raise TakeroomError(
            "export.unknown_format",
            'There is no format "{name}"; choose from {names}.',
            name=options.format,
            names=list(FORMATS),
        )
    if not 0 <= options.validation <= _MAX_VALIDATION_FRACTION:
        raise TakeroomError(
            "export.invalid_validation",
            "The validation fraction must be from 0 to {maximum:g}, not {value:g}.",
            maximum=_MAX_VALIDATION_FRACTION,
            value=options.validation,
        )
    if options.loudness is not None and not _MIN_LOUDNESS_LUFS <= options.loudness <= _MAX_LOUDNESS_LUFS:
        raise TakeroomError(
            "export.invalid_loudness",
            "The loudness must be from {minimum} to {maximum} LUFS, not {value:g}.",
            minimum=_MIN_LOUDNESS_LUFS,
            maximum=_MAX_LOUDNESS_LUFS,
            value=options.loudness,
        )
