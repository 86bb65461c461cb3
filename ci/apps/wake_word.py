"""Passes audio through Wyoming's protocol, and trains openWakeWord's verifier of a speaker.

The package downloads its wake-word models on first use, so none is run here.
"""

import io

import numpy as np
import onnxruntime
from openwakeword.custom_verifier_model import train_verifier_model
from tflite_runtime.interpreter import Interpreter
from wyoming.audio import AudioChunk, AudioChunkConverter
from wyoming.event import read_event, write_event

assert np.__version__.startswith("1.")

tone = (8000 * np.sin(2 * np.pi * 500 * np.arange(4800) / 48000)).astype("<i2")
write_event(AudioChunk(48000, 2, 1, tone.tobytes()).event(), wire := io.BytesIO())
wire.seek(0)
chunk = AudioChunkConverter(rate=16000).convert(AudioChunk.from_event(read_event(wire)))
samples = np.frombuffer(chunk.audio, "<i2")
assert np.abs(np.fft.rfft(samples)).argmax() * 16000 / len(samples) == 500

labels = np.arange(40) % 2
features = np.random.default_rng(0).normal(labels[:, None, None], size=(40, 16, 96))
verifier = train_verifier_model(features[:30], labels[:30])
assert verifier.predict(features[30:]).tolist() == labels[30:].tolist()

assert Interpreter and "CPUExecutionProvider" in onnxruntime.get_available_providers()
print("the satellite works")
