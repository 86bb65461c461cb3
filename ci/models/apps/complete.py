"""Continues prompt.txt with the likeliest tokens."""

import json
from pathlib import Path

from llama_cpp import Llama

model = Llama("model.gguf", n_ctx=256, n_threads=1, n_threads_batch=1, verbose=False)
completion = model(Path("prompt.txt").read_text(), max_tokens=8, temperature=0)
print(json.dumps(completion["choices"][0]["text"]))
