# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["huggingface-hub", "numpy", "onnxruntime==1.21.0", "piper-tts==1.8.0"]
# ///
"""Have a Piper voice (LJ Speech, public domain) speak on a target, and keep the WAV file.

usage: uv run ci/models/piper_voice.py FILE.wav --abi arm64-v8a [options of `wheelforge bundle`]
"""

import base64
import json
import sys
import tempfile
import wave
from pathlib import Path

import numpy as np
from apps.speak import speak
from bundling import run_app
from huggingface_hub import hf_hub_download
from piper import PiperVoice

REPOSITORY, VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
TEXT = "Good morning, it is a lovely day."
TOLERANCE = 0.01


def difference(file, expected):
    """The largest error, as a share of the loudest sample."""
    with wave.open(str(file)) as sound:
        samples = np.frombuffer(sound.readframes(sound.getnframes()), "<i2").astype(float)
    if samples.shape != expected.shape:
        return np.inf
    return np.abs(samples - expected).max() / np.abs(samples).max()


def main(folder, file, options):
    model = Path(hf_hub_download(REPOSITORY, VOICE))
    voice = PiperVoice.load(model, hf_hub_download(REPOSITORY, f"{VOICE}.json"))
    (sentence,) = voice.phonemize(TEXT)
    phonemes, rate = voice.phonemes_to_ids(sentence), voice.config.sample_rate
    request = folder / "request.json"
    request.write_text(json.dumps({"voice": model.name, "phonemes": phonemes, "rate": rate}))
    expected, errors = speak(model, phonemes), []
    for answer in run_app("speak", [model, request], options):
        file.write_bytes(base64.b64decode(answer))
        errors.append(difference(file, expected))
        print(f"{file}: {len(expected) / rate:.2f} s, {errors[-1]:.1e} from the build machine's")
    return not all(error <= TOLERANCE for error in errors)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary), Path(sys.argv[1]), sys.argv[2:]))
