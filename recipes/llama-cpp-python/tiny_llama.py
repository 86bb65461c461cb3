"""A one-layer Llama with seeded weights, as a GGUF file and as the same sums in numpy."""

import struct

import numpy as np

WIDTH, HEADS, HIDDEN = 64, 2, 96
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
SHAPES = {
    "token_embd": (len(TOKENS), WIDTH),
    "output": (len(TOKENS), WIDTH),
    **{f"blk.0.attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")},
    **{f"blk.0.ffn_{name}": (HIDDEN, WIDTH) for name in ("gate", "up")},
    "blk.0.ffn_down": (WIDTH, HIDDEN),
}
random = np.random.default_rng(1)
WEIGHTS = {name: random.normal(size=shape) / shape[1] ** 0.5 for name, shape in SHAPES.items()}
WEIGHTS |= dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), np.ones(WIDTH))
SETTINGS = {
    "general.architecture": "llama",
    "llama.context_length": 256,
    "llama.block_count": 1,
    "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": HIDDEN,
    "llama.attention.head_count": HEADS,
    "llama.attention.layer_norm_rms_epsilon": 1e-5,
    "tokenizer.ggml.model": "llama",
    "tokenizer.ggml.add_space_prefix": False,
    "tokenizer.ggml.tokens": TOKENS,
    "tokenizer.ggml.token_type": [np.int32(kind) for kind in [2, 3, 3] + [6] * 256],
}
# GGUF's number for each type, and its layout.
SCALARS = {int: (4, "<I"), np.int32: (5, "<i"), float: (6, "<f"), bool: (7, "?")}


def encode(value):
    """Returns the number of the value's type, and its bytes."""
    if isinstance(value, str):
        return 8, struct.pack("<Q", len(value)) + value.encode("ascii")
    if isinstance(value, list):
        kinds, items = zip(*map(encode, value), strict=True)
        return 9, struct.pack("<IQ", kinds[0], len(items)) + b"".join(items)
    kind, layout = SCALARS[type(value)]
    return kind, struct.pack(layout, value)


def write(path):
    header, data = struct.pack("<4sIQQ", b"GGUF", 3, len(WEIGHTS), len(SETTINGS)), b""
    for key, value in SETTINGS.items():
        kind, content = encode(value)
        header += encode(key)[1] + struct.pack("<I", kind) + content
    for name, array in WEIGHTS.items():
        header += encode(f"{name}.weight")[1]
        header += struct.pack(f"<I{array.ndim}QIQ", array.ndim, *array.shape[::-1], 0, len(data))
        data += array.astype("<f4").tobytes()
    path.write_bytes(header + bytes(-len(header) % 32) + data)


def norm(x):
    return x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5)


def rotate(heads):
    _, length, size = heads.shape
    angles = np.outer(np.arange(length), 1e4 ** (-np.arange(0, size, 2) / size))
    return (heads.copy().view(complex) * np.exp(1j * angles)).view(float)


def logits(ids):
    def linear(name, x):
        return x @ WEIGHTS[f"blk.0.{name}"].T

    x = WEIGHTS["token_embd"][ids]
    query, key, value = (
        linear(f"attn_{name}", norm(x)).reshape(len(ids), HEADS, -1).swapaxes(0, 1)
        for name in "qkv"
    )
    weights = np.tril(np.exp(rotate(query) @ rotate(key).swapaxes(1, 2) / (WIDTH / HEADS) ** 0.5))
    x = x + linear("attn_output", np.hstack(weights / weights.sum(2, keepdims=True) @ value))
    gate = linear("ffn_gate", norm(x))
    x = x + linear("ffn_down", gate / (1 + np.exp(-gate)) * linear("ffn_up", norm(x)))
    return norm(x) @ WEIGHTS["output"].T
