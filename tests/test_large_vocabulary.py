"""A static model with a large vocabulary gives its vectors without loading all of it."""

import itertools
import random

import numpy as np
import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from notebook_memory.models import static, vocabulary

LETTERS = "abcdeéжз"
PIECES = ["".join(letters) for size in (1, 2, 3) for letters in itertools.product(LETTERS, repeat=size)]
TEXTS = ["abc dead bead", "Décade, cab! жзж", "ab🙂🙂 xyz cd", "ａｂｃ  two\tspaces", ""]


def unigram():
    chance = random.Random(1)
    scored = [(start + piece, chance.uniform(-12, -3)) for piece in PIECES for start in ("", "▁")]
    tokenizer = Tokenizer(models.Unigram([("▁", -2), ("[UNK]", 0), *scored], unk_id=1))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer


def word_pieces():
    tokens = [*PIECES, "[UNK]", *(f"##{piece}" for piece in PIECES)]
    tokenizer = Tokenizer(models.WordPiece({token: row for row, token in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


@pytest.fixture(params=[unigram, word_pieces])
def folder(request, tmp_path, monkeypatch):
    """A model that counts as large, and has been opened once."""
    monkeypatch.setattr(vocabulary, "_LARGE_BYTES", 0)
    tokenizer = request.param()
    table = np.random.default_rng(1).standard_normal((tokenizer.get_vocab_size(), 16), np.float32)
    weights = np.ones(len(table), np.float32)
    static.save_model(str(tmp_path), name="large", tokenizer=tokenizer.to_str(), table=table, weights=weights)
    static.Model(str(tmp_path))
    return tmp_path


def by_the_whole_model(folder):
    too_long_for_a_shortcut = "a " * 1000
    return static.Model(str(folder)).encode([*TEXTS, too_long_for_a_shortcut])[:-1]


def test_short_texts_get_the_same_vectors_from_a_few_tokens(folder, monkeypatch):
    expected = by_the_whole_model(folder)
    sizes, engine = [], static._engine
    monkeypatch.setattr(static, "_engine", lambda *given: sizes.append(len(given[1]["weights"])) or engine(*given))
    monkeypatch.setattr(vocabulary, "read_tokenizer", lambda _: pytest.fail("the whole vocabulary was parsed"))
    model = static.Model(str(folder))
    assert np.allclose([model.encode([text])[0] for text in TEXTS], expected, atol=1e-6)
    assert expected[0].any() and max(sizes) < len(PIECES) / 5


def test_a_damaged_list_of_tokens_is_made_again(folder):
    file = folder / "vocabulary.safetensors"
    whole = file.read_bytes()
    file.write_bytes(whole[:-2000] + bytes(2000))
    assert np.allclose(static.Model(str(folder)).encode(TEXTS), by_the_whole_model(folder), atol=1e-6)
    assert file.read_bytes() == whole
