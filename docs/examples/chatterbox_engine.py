"""Chatterbox, a voice-cloning model, as a Takeroom engine.

    python -m venv chatterbox && chatterbox/bin/pip install chatterbox-tts soundfile
    takeroom engine DIR clone --command "chatterbox/bin/python chatterbox_engine.py"

An emotion's table may set exaggeration, cfg_weight and temperature. For another model, change the three marked lines.
"""

import json
import sys

import soundfile
import torch
from chatterbox.mtl_tts import ChatterboxMultilingualTTS  # 1


def send_response(**fields: object) -> None:
    print("takeroom", json.dumps(fields), flush=True)


model = ChatterboxMultilingualTTS.from_pretrained("cuda" if torch.cuda.is_available() else "cpu")  # 2
send_response(seed=True, reference=True, reference_seconds=[1, 30], instructions=False)

for line in sys.stdin:
    request = json.loads(line)
    try:
        if not request["reference"]:  # The model would reuse the previous request's voice.
            raise ValueError("give the speaker a base reference")
        torch.manual_seed(request["seed"])
        text, language, options = request["text"], request["language"], request["options"]
        speech = model.generate(text, language_id=language, audio_prompt_path=request["reference"], **options)  # 3
        soundfile.write(request["out"], speech[0].cpu().numpy(), model.sr)
        send_response(done=True)
    except Exception as error:
        send_response(error=repr(error))
