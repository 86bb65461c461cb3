import itertools
import tempfile
from pathlib import Path

import llama_cpp
import numpy as np
import tiny_llama


def load(path):
    return llama_cpp.Llama(
        str(path), n_ctx=256, n_threads=2, n_threads_batch=2, logits_all=True, verbose=False
    )


def compare(model, ids, tolerance):
    model.reset()
    model.eval(ids)
    np.testing.assert_allclose(model.scores[: len(ids)], tiny_llama.logits(ids), atol=tolerance)


with tempfile.TemporaryDirectory() as folder:
    tiny_llama.write(whole := Path(folder, "f32.gguf"))
    model = load(whole)
    prompt = model.tokenize("café".encode())
    assert prompt == [1, *(byte + 3 for byte in "café".encode())], prompt

    ids = list(prompt)
    for _ in range(5):
        ids.append(int(tiny_llama.logits(ids)[-1].argmax()))
    generated = list(itertools.islice(model.generate(prompt, temp=0, repeat_penalty=1), 5))
    assert prompt + generated == ids, (generated, ids)
    # Keys and values are cached in 16 bits.
    compare(model, ids, 0.02)

    # Quantised weights have kernels of their own, which differ from one CPU backend to the next.
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0
    small = Path(folder, "q8.gguf")
    assert llama_cpp.llama_model_quantize(bytes(whole), bytes(small), settings) == 0
    compare(load(small), ids, 0.15)

print(llama_cpp.llama_print_system_info().decode())
