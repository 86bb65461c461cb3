import json

import tokenizers
from tokenizers import Tokenizer


def load(**parts):
    unused = dict.fromkeys(("normalizer", "pre_tokenizer", "post_processor", "decoder"))
    description = {"version": "1.0", "added_tokens": [], **unused, **parts}
    tokenizer = Tokenizer.from_str(json.dumps(description))
    # From 1.0, a Tokenizer only describes the work.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def numbered(tokens):
    return {token: number for number, token in enumerate(tokens.split())}


bert = load(
    normalizer={
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": True,
        "strip_accents": True,
        "lowercase": True,
    },
    pre_tokenizer={"type": "BertPreTokenizer"},
    model={
        "type": "WordPiece",
        "vocab": numbered("[UNK] cafe wheel ##s 東 京 !"),
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    },
    decoder={"type": "WordPiece", "prefix": "##", "cleanup": True},
)
# A batch is shared out among threads.
batch = bert.encode_batch(["CAFÉ wheels!", "東京 tyre"] * 50)
assert [list(each.ids) for each in batch] == [[1, 2, 3, 6], [4, 5, 0]] * 50
assert bert.decode([1, 2, 3, 6]) == "cafe wheels!"

byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
alphabet = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x144)]
vocabulary = numbered("lo low Ġlow Ã© " + " ".join(map(chr, alphabet)))
gpt = load(
    pre_tokenizer=byte_level,
    model={"type": "BPE", "vocab": vocabulary, "merges": ["l o", "lo w", "Ġ low", "Ã ©"]},
    decoder=byte_level,
)
ids = list(gpt.encode("low lowé!").ids)
assert ids == [1, 2, 3, 4], ids
assert gpt.decode(ids) == "low lowé!"

# 1.0 has no trainers. This one is what reaches the C++ code.
if hasattr(tokenizers, "trainers"):
    unigram = Tokenizer(tokenizers.models.Unigram())
    unigram.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    trainer = tokenizers.trainers.UnigramTrainer(vocab_size=30, show_progress=False)
    unigram.train_from_iterator([f"wheel{letter}" for letter in "abcdfg"] * 20, trainer)
    assert unigram.encode("wheelb").tokens == ["wheel", "b"]
