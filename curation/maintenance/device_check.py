"""Compares speech recognition on a device with the CPU, for accuracy and speed."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

from curation.errors import TakeroomError
from curation.messages.message import Message
from curation.project.project import Project
from curation.review.take_list import list_takes
from models import audio
from models.device import choose_device
from models.recogniser import device_check, validation, weights


class DeviceCheckResult(NamedTuple):
    agrees: bool  # With the CPU.
    findings: list[Message]


def check_device(project: Project | None, model_size: str, device: str, clip_count: int) -> DeviceCheckResult:
    """Use the Whisper model and the takes of `project`; without one, random weights of `model_size` and noise."""
    device = choose_device(device)
    model_name: str | Message
    if project:
        if not (takes := list(islice(list_takes(project), clip_count))):
            raise TakeroomError(
                "maintenance.no_takes_for_device_check",
                "The project has no takes to check with. Leave it out to use random weights.",
            )
        model_name, language = project.settings.whisper, project.settings.language
        model = weights.load_whisper(project.resolve_model_source(model_name))
        clips = [audio.load_audio(Path(take["audio"])).resample_to(audio.MODEL_SAMPLE_RATE) for take in takes]
        scripts = [take["text"] for take in takes]
    else:
        model_name = Message("maintenance.random_weights", "{size} with random weights", size=model_size)
        model, language = weights.create_random_whisper(model_size), "en"
        clips, scripts = device_check.create_noise_clips(clip_count), [""] * clip_count
    comparison = device_check.compare_with_cpu(model, device, language, clips, scripts)
    findings = [
        Message(
            "maintenance.device_setup",
            "Whisper {model}, on {device}, {count} clips.",
            model=model_name,
            device=device,
            count=len(clips),
        ),
        Message(
            "maintenance.device_logit_error",
            "Logits differ from the CPU's by {error:.4f} of their spread (limit {limit}).",
            error=comparison.logit_error,
            limit=device_check.MAX_LOGIT_ERROR,
        ),
        Message(
            "maintenance.device_speed",
            "Seconds per clip: standard {standard_seconds:.3f}, fast {fast_seconds:.3f}, a speed-up of {speedup:.1f}.",
            standard_seconds=comparison.standard_seconds,
            fast_seconds=comparison.fast_seconds,
            speedup=comparison.standard_seconds / comparison.fast_seconds,
        ),
    ]
    agrees = comparison.logit_error <= device_check.MAX_LOGIT_ERROR
    if project:  # With random weights, any difference in rounding changes the whole transcript.
        findings.append(
            Message(
                "maintenance.device_transcript_distance",
                "Transcripts differ from standard Whisper's in {distance:.1%} of characters.",
                distance=comparison.transcript_distance,
            )
        )
        agrees &= comparison.transcript_distance <= validation.MAX_TRANSCRIPT_DISTANCE
    return DeviceCheckResult(agrees, findings)
