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
WEIGHTS, SHARDS = "model.safetensors", "model.safetensors.index.json"


def read(model: str) -> Vectors:
    """The whole words, in the order of their ids: tokens that start a word and are all letters.

    `model` is a folder, or a name on Hugging Face with an optional `@revision`.
    """
    files = _Files(model)
    tokenizer = json.loads(files.need("tokenizer.json").read_bytes())["model"]
    vocabulary = tokenizer["vocab"]
    if isinstance(vocabulary, list):
        tokens = {row: token for row, (token, _) in enumerate(vocabulary)}
    else:
        tokens = dict(sorted((row, token) for token, row in vocabulary.items()))
    if not tokenizer.get("continuing_subword_prefix"):  # WordPiece marks the other tokens instead.
        tokens = {row: token[1:] for row, token in tokens.items() if token[:1] in WORD_STARTS}
    words = {row: word for row, word in tokens.items() if word.isascii() and word.isalpha()}
    with safe_open(files.weights(), "pt") as weights:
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


class _Files:
    """A model's files. All that are downloaded come from one commit."""

    def __init__(self, model: str) -> None:
        self.model, self.local = model, Path(model).is_dir()
        self.name, _, self.revision = model.partition("@")

    def weights(self) -> Path:
        """The one file of weights, or the shard that holds the table."""
        if whole := self._find(WEIGHTS):
            return whole
        shards = json.loads(self.need(SHARDS).read_bytes())["weight_map"]
        return self.need(next((shards[name] for name in shards if TABLE.search(name)), WEIGHTS))

    def need(self, name: str) -> Path:
        if found := self._find(name):
            return found
        raise InputError(f"{self.model}: it must hold tokenizer.json, and {WEIGHTS} or its shards.")

    def _find(self, name: str) -> Path | None:
        if self.local:
            return path if (path := Path(self.model, name)).is_file() else None
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

        try:
            path = Path(hf_hub_download(self.name, name, revision=self.revision or None))
        except Exception as error:  # The client's errors share no narrower base.
            offline = isinstance(error, LocalEntryNotFoundError)
            if isinstance(error, EntryNotFoundError) and not offline:
                return None
            raise RunError(
                f"could not get {name} of {self.model}: {error}. Or name a local folder."
            ) from None
        self.revision = path.parents[name.count("/")].name  # The cache's folder for the commit.
        return path
