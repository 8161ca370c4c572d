"""`unpaired lexicon`: the best translations, as lines of word, translation and CSLS score."""

import itertools
import logging
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from unpaired.core.errors import InputError
from unpaired.evaluation.lexicon import Lexicon, Words
from unpaired.formats import pairs, vectors
from unpaired.model.model import Model
from unpaired.problem import SIDES

BLOCK_WORDS, BLOCK_NUMBERS = 500_000, 200_000 * 300  # The slides' vocabularies are one block.

log = logging.getLogger(__name__)


def lexicon(
    model_path: Path,
    source: Path,
    target: Path,
    words: Sequence[str],
    *,
    top: int,
    reverse: bool,
    device: str,
) -> None:
    model = Model.read(model_path, device)
    if not model.two_sided:
        raise InputError(
            "lexicon takes a model of two domains. Map one file to the other's space with "
            "`unpaired apply --from --to`, or fit the two alone."
        )
    sources = _Vocabulary(model, source, 0, moved=not reverse)
    targets = _Vocabulary(model, target, 1, moved=reverse)
    asked, offered = (targets, sources) if reverse else (sources, targets)
    queries = [asked.find(words)] if words else asked.blocks()
    search = Lexicon(next(asked.blocks())[1], offered.blocks)
    for word, translation, score in search.translate(queries, top, many=not words):
        line = f"{word}\t{translation}\t{score:.4f}\n"
        sys.stdout.buffer.write(line.encode(errors=vectors.TEXT_ERRORS))


class _Vocabulary:
    """One side's words, as unit rows of the space in which translations are sought."""

    def __init__(self, model: Model, path: Path, side: int, *, moved: bool) -> None:
        given = model.open(path, SIDES[side], {})[0]
        if not isinstance(given, vectors.WordVectors):
            raise InputError(f"{path}: lexicon needs two files of word vectors.")
        self.model, self.given, self.side, self.moved = model, given, side, moved
        self.count = min(BLOCK_WORDS, BLOCK_NUMBERS // max(model.map.dimensions))
        self._whole: list[Words] = []

    def blocks(self) -> Iterator[Words]:
        """Large blocks. A vocabulary that fits in one is read only once."""
        if self._whole:
            yield from self._whole
            return
        parts = self._parts()
        for number in itertools.count():
            words: list[str] = []
            letters, rows = 0, torch.zeros(0)
            for names, part in parts:
                if not words:
                    rows = part.new_empty(self.count + self.count // 20 + 1, part.shape[1])
                rows[len(words) : len(words) + len(names)] = part
                words += names
                letters += sum(map(len, names))
                if len(words) >= self.count or letters > BLOCK_NUMBERS:
                    break
            else:
                last = [(words, rows[: len(words)])] if words else []
                if not (number or last):
                    raise InputError(f"{self.given.name}: every vector is zero.")
                self._whole = [] if number else last
                yield from last
                return
            yield words, rows[: len(words)]

    def find(self, wanted: Sequence[str]) -> Words:
        """The words that were asked for, sought as a dictionary's are."""
        folded, names, rows = set(map(_folded, wanted)), [], []
        for words, block in self.blocks():
            alike = [row for row, word in enumerate(words) if _folded(word) in folded]
            names += [words[row] for row in alike]
            rows.append(block[alike])
            if set(wanted) <= set(names):
                break
        found = [pairs.rows_of(names, [word])[0] for word in wanted]
        present = [row for row in found if row is not None]
        if missing := [word for word, row in zip(wanted, found) if row is None]:
            message = f"{self.given.name} does not hold {', '.join(map(repr, missing))}"
            if not present:
                raise InputError(f"{message}. To translate from the target, add --reverse.")
            log.warning("%s", message)
        return [names[row] for row in present], torch.cat(rows)[present]

    def _parts(self) -> Iterator[Words]:
        mapping, step = self.model.map, self.count // 20 + 1
        for block in self.given.blocks():
            nonzero = np.flatnonzero(block.rows.any(1))
            for part in (block.take(nonzero[i : i + step]) for i in range(0, len(nonzero), step)):
                rows = self.model.link.domains[self.side].encode(part.rows, self.given.name)
                rows = mapping.compared(rows.to(mapping.device), self.side, moved=self.moved)
                yield part.words, functional.normalize(rows.float())


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word).casefold()
