"""Transcribes speech.wav, in the cheapest way that faster-whisper has."""

import json

import av
import numpy as np
from faster_whisper import WhisperModel

# Given a file's name, faster-whisper 1.2.1 passes av an option that av 19 no longer has.
with av.open("speech.wav") as container:
    resampler = av.AudioResampler(format="flt", layout="mono", rate=16000)
    frames = [*container.decode(audio=0), None]  # None flushes the resampler
    parts = [part.to_ndarray()[0] for frame in frames for part in resampler.resample(frame)]

model = WhisperModel("./whisper", compute_type="int8", cpu_threads=1)
segments, _ = model.transcribe(
    np.concatenate(parts),
    language="en",
    beam_size=1,
    temperature=0,
    without_timestamps=True,
    max_new_tokens=30,
)
print(json.dumps("".join(segment.text for segment in segments).strip()))
