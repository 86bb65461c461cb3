import io

import sentencepiece

SENTENCES = [f"wheel{ending} forge{ending}" for ending in "abcdfg"] * 20


def train(kind, size):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES),
        model_writer=model,
        model_type=kind,
        vocab_size=size,
        hard_vocab_limit=False,
        byte_fallback=True,
        num_threads=2,
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


# The 3 control pieces, 256 bytes and 13 letters leave BPE the 10 merges that make both words.
for processor in (train("unigram", 300), train("bpe", 282)):
    # The first letter is a full-width one, which the normaliser's table turns into an f.
    pieces = processor.encode("\uff46orge  wheelb", out_type=str)
    assert pieces == ["▁forge", "▁wheel", "b"], pieces
    assert processor.encode("é", out_type=str) == ["▁", "<0xC3>", "<0xA9>"]
    texts = ["wheel 東京", "forge"]
    assert processor.decode(processor.encode(texts, num_threads=2)) == texts

try:
    sentencepiece.SentencePieceProcessor(model_proto=b"not a model")
except (RuntimeError, ValueError):
    pass
else:
    raise AssertionError("a damaged model loaded")
