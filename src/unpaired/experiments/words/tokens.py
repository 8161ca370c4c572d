"""Token tables of pairs of language models, with identical words as the key. No model is run."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from unpaired.core.errors import InputError
from unpaired.core.hub import WEIGHTS, model_file
from unpaired.experiments.words._parts import identical_words, store, stored, write_pair
from unpaired.formats.vectors import Vectors

TABLE = re.compile(
    r"(^|\.)(wte|word_embeddings|shared|embed_tokens|tok_embeddings|embed_in)\.weight$"
)
WORD_STARTS = "Ġ▁"  # How byte-level and SentencePiece vocabularies mark the start of a word.
TOKENIZER, SHARDS = "tokenizer.json", "model.safetensors.index.json"


def download(options: dict[str, Any], folder: Path) -> None:
    for pair, models in options["pairs"].items():
        for side, model in enumerate(models):
            store(folder, f"{pair}-{side}", read(model), Path(model).name.split("@")[0])


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    random = np.random.default_rng(options["seed"])
    for pair in options["pairs"]:
        (x, first), (y, second) = (stored(inputs["files"], f"{pair}-{side}") for side in (0, 1))
        data = f"token tables of {first} and {second}: {len(x.words)} and {len(y.words)} words"
        if pair in options["shuffle"]:
            x, y = (side.take(random.permutation(len(side.words))) for side in (x, y))
            data += "; rows shuffled"
        write_pair(folder / pair, data, x, y, *identical_words(x, y, options["seed"]))


def read(model: str) -> Vectors:
    """The whole words, in the order of their ids: tokens that start a word and are all letters.

    `model` is a folder, or a name on Hugging Face with an optional `@revision`.
    """
    tokenizer_file, weights_file = _files(model)
    tokenizer = json.loads(tokenizer_file.read_bytes())["model"]
    vocabulary = tokenizer["vocab"]
    if isinstance(vocabulary, list):
        tokens = {row: token for row, (token, _) in enumerate(vocabulary)}
    else:
        tokens = dict(sorted((row, token) for token, row in vocabulary.items()))
    if not tokenizer.get("continuing_subword_prefix"):  # WordPiece marks the other tokens instead.
        tokens = {row: token[1:] for row, token in tokens.items() if token[:1] in WORD_STARTS}
    words = {row: word for row, word in tokens.items() if word.isascii() and word.isalpha()}
    with safe_open(weights_file, "pt") as weights:
        name = next(filter(TABLE.search, weights.keys()), None)
        if name is None or not words:
            raise InputError(f"{model}: found no table of word tokens in this model.")
        table = weights.get_tensor(name)
    if max(words) >= len(table):
        raise InputError(
            f"{model}: the tokenizer has ids up to {max(words)}, but the table only {len(table)} "
            "rows. Take both files from the same model."
        )
    return Vectors(list(words.values()), table[list(words)].float().numpy())


def _files(model: str) -> tuple[Path, Path]:
    """The tokenizer, and the one file of weights or the shard that holds the table."""
    tokenizer = model_file(model, TOKENIZER)
    if not Path(model).is_dir():  # Its folder in the cache is named after its commit.
        model = f"{model.partition('@')[0]}@{tokenizer.parent.name}"
    if (weights := model_file(model, WEIGHTS, SHARDS)).name == SHARDS:
        shards = json.loads(weights.read_bytes())["weight_map"]
        weights = model_file(model, next((shards[n] for n in shards if TABLE.search(n)), WEIGHTS))
    return tokenizer, weights
