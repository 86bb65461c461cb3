"""Runs a one-layer Transformer with seeded weights, and compares it with the same sums in numpy."""

import tempfile

import ctranslate2
import numpy as np
from ctranslate2.specs import TransformerDecoderModelSpec

WIDTH, HEADS, WORDS = 32, 4, [f"w{number}" for number in range(24)]
random = np.random.default_rng(1)


def noise(*shape):
    return np.float32(random.normal(size=shape) / np.sqrt(shape[-1]))


def linear(spec, outputs, inputs):
    weight, bias = spec.weight, spec.bias = noise(outputs, inputs), noise(outputs)
    return lambda x: x @ weight.T + bias


def norm(spec):
    spec.gamma, spec.beta = np.ones(WIDTH, "float32"), np.zeros(WIDTH, "float32")
    return lambda x: (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)


model = TransformerDecoderModelSpec.from_config(1, HEADS)
decoder, (layer,) = model.decoder, model.decoder.layer
decoder.scale_embeddings = False
embeddings = decoder.embeddings.weight = noise(len(WORDS), WIDTH)
positions = decoder.position_encodings.encodings = noise(16, WIDTH)
norms = [norm(part.layer_norm) for part in (layer.self_attention, layer.ffn, decoder)]
project = linear(layer.self_attention.linear[0], 3 * WIDTH, WIDTH)
merge = linear(layer.self_attention.linear[1], WIDTH, WIDTH)
widen, narrow = linear(layer.ffn.linear_0, 64, WIDTH), linear(layer.ffn.linear_1, WIDTH, 64)
score = linear(decoder.projection, len(WORDS), WIDTH)


def logits(ids):
    x = embeddings[ids] + positions[: len(ids)]
    query, key, value = project(norms[0](x)).reshape(len(ids), 3, HEADS, -1).transpose(1, 2, 0, 3)
    weights = np.tril(np.exp(query @ key.swapaxes(1, 2) / np.sqrt(WIDTH / HEADS)))
    x = x + merge(np.hstack(weights / weights.sum(2, keepdims=True) @ value))
    x = x + narrow(np.maximum(widen(norms[1](x)), 0))
    return score(norms[2](x))


ids = [3, 14, 15]
for _ in range(6):
    ids.append(int(logits(ids)[-1].argmax()))

with tempfile.TemporaryDirectory() as folder:
    model.register_vocabulary(WORDS)
    model.config.bos_token = model.config.eos_token = model.config.unk_token = WORDS[0]
    model.validate()
    model.optimize()
    model.save(folder)
    for kind, tolerance in (("int8", 0.1), ("float32", 1e-4)):
        generator = ctranslate2.Generator(folder, compute_type=kind, intra_threads=2)
        found = np.array(generator.forward_batch([ids]))[0]
        np.testing.assert_allclose(found, logits(ids), atol=tolerance, err_msg=kind)

(result,) = generator.generate_batch([[WORDS[each] for each in ids[:3]]], max_length=len(ids))
assert result.sequences_ids[0][: len(ids)] == ids, (result, ids)
