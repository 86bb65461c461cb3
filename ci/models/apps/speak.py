"""Turns phonemes into a WAV file with a Piper voice."""

import base64
import json
import wave
from pathlib import Path

import numpy as np
import onnxruntime


def speak(voice, phonemes):
    feed = {
        "input": np.int64([phonemes]),
        "input_lengths": np.int64([len(phonemes)]),
        # No noise in the sound or in its timing, so that two machines say the same.
        "scales": np.float32([0, 1, 0]),
    }
    session = onnxruntime.InferenceSession(voice, providers=["CPUExecutionProvider"])
    return np.int16(session.run(None, feed)[0].ravel().clip(-1, 1) * 32767)


if __name__ == "__main__":
    request = json.loads(Path("request.json").read_text())
    with wave.open("speech.wav", "wb") as file:
        file.setparams((1, 2, request["rate"], 0, "NONE", ""))
        file.writeframes(speak(request["voice"], request["phonemes"]).tobytes())
    print(json.dumps(base64.b64encode(Path("speech.wav").read_bytes()).decode()))
