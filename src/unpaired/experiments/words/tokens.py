"""The token table of a language model, from Hugging Face or a folder. No model code is run."""

import json
import re
from pathlib import Path

from safetensors import safe_open

from unpaired.core.errors import InputError, RunError
from unpaired.formats.vectors import Vectors

TABLE = re.compile(
    r"(^|\.)(wte|word_embeddings|shared|embed_tokens|tok_embeddings|embed_in)\.weight$"
)
WORD_STARTS = "Ġ▁"  # How byte-level and SentencePiece vocabularies mark the start of a word.


def read(model: str) -> Vectors:
    """The whole words, in the vocabulary's order: tokens that start a word and are all letters."""
    tokenizer = json.loads(_file(model, "tokenizer.json").read_bytes())["model"]
    vocabulary = tokenizer["vocab"]
    tokens = (
        [t for t, _ in vocabulary]
        if isinstance(vocabulary, list)
        else sorted(vocabulary, key=vocabulary.get)
    )
    if tokenizer.get("continuing_subword_prefix"):  # WordPiece marks the other tokens instead.
        starts = dict(enumerate(tokens))
    else:
        starts = {row: token[1:] for row, token in enumerate(tokens) if token[:1] in WORD_STARTS}
    words = {row: word for row, word in starts.items() if word.isascii() and word.isalpha()}
    with safe_open(_file(model, "model.safetensors"), "pt") as weights:
        name = next(filter(TABLE.search, weights.keys()), None)
        if name is None or not words:
            raise InputError(f"{model}: found no table of word tokens in this model.")
        return Vectors(list(words.values()), weights.get_tensor(name)[list(words)].float().numpy())


def _file(model: str, name: str) -> Path:
    if Path(model).is_dir():
        if not Path(model, name).is_file():
            raise InputError(f"{model}: the folder must hold tokenizer.json and model.safetensors.")
        return Path(model, name)
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:  # The client's errors share no narrower base.
        raise RunError(
            f"could not get {name} of {model}: {error}. Or name a local folder."
        ) from None
