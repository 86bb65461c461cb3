import io
import wave

import numpy as np
import soundfile

RATE = 16000
tone = (8000 * np.sin(2 * np.pi * 440 * np.arange(RATE // 2) / RATE)).astype("<i2")


def saved(container, codec):
    stream = io.BytesIO()
    soundfile.write(stream, tone, RATE, codec, format=container)
    stream.seek(0)
    return stream


with wave.open(saved("WAV", "PCM_16")) as file:
    assert (file.getframerate(), file.readframes(len(tone))) == (RATE, tone.tobytes())

assert soundfile.read(saved("FLAC", "PCM_16"), dtype="int16")[0].tolist() == tone.tolist()

for codec in ("VORBIS", "OPUS"):
    samples, rate = soundfile.read(saved("OGG", codec))
    assert (rate, len(samples)) == (RATE, len(tone))
    assert np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples) == 440, codec
