"""Piper as a Takeroom engine.

    python -m venv piper && piper/bin/pip install piper-tts
    piper/bin/python -m piper.download_voices en_US-ljspeech-medium
    takeroom engine DIR piper --command "piper/bin/python piper_engine.py en_US-ljspeech-medium.onnx"

An emotion's table may set length_scale, noise_scale and noise_w_scale.
"""

import json
import sys
import wave

import onnxruntime
from piper import PiperVoice, SynthesisConfig


def send_response(**fields: object) -> None:
    print("takeroom", json.dumps(fields), flush=True)


voice = PiperVoice.load(sys.argv[1])
send_response(seed=True, reference=False, instructions=False, languages=[voice.config.espeak_voice.split("-")[0]])

for line in sys.stdin:
    request = json.loads(line)
    try:
        # Piper samples its noise inside the ONNX graph, which reads the seed only when the session is created.
        onnxruntime.set_seed(request["seed"])
        voice.session = onnxruntime.InferenceSession(sys.argv[1])
        speaker = voice.config.speaker_id_map[request["voice"]] if request["voice"] else None
        config = SynthesisConfig(speaker_id=speaker, normalize_audio=False, **request["options"])
        with wave.open(request["out"], "wb") as file:
            voice.synthesize_wav(request["text"], file, config)
        send_response(done=True)
    except Exception as error:
        send_response(error=repr(error))
