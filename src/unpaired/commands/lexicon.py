"""`unpaired lexicon`: the best translations, as lines of word, translation and CSLS score."""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from unpaired.core.errors import InputError
from unpaired.evaluation.retrieval import Retrieval
from unpaired.formats import Sample, Selection, pairs, vectors
from unpaired.model.loading import load
from unpaired.model.model import Model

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
    model, paths = load(model_path, device=device), (source, target)
    (asked, x), (offered, y) = (_read(model, paths[side], side) for side in (reverse, not reverse))
    found = [pairs.rows_of(asked.names, [word])[0] for word in words] or range(len(asked.names))
    queries = [row for row in found if row is not None]
    if missing := [word for word, row in zip(words, found) if row is None]:
        message = f"{paths[reverse]} does not hold {', '.join(map(repr, missing))}"
        if not queries:
            raise InputError(f"{message}. To translate from the target, add --reverse.")
        log.warning(message)
    scores, rows = Retrieval.through(model.map, x, y, reverse=reverse).best(queries, top)
    for query, its_scores, its_rows in zip(queries, scores.tolist(), rows.tolist()):
        for score, row in zip(its_scores, its_rows):
            line = f"{asked.names[query]}\t{offered.names[row]}\t{score:.4f}\n"
            sys.stdout.buffer.write(line.encode(errors=vectors.TEXT_ERRORS))


def _read(model: Model, path: Path, side: int) -> tuple[Sample, Tensor]:
    given, layout = model.open(path, side)
    if not given.holds_words:
        raise InputError(f"{path}: lexicon needs two files of word vectors.")
    sample = given.sample(layout, Selection(sys.maxsize))
    return sample, model.domains[side].encode(sample.rows, given.name, sample.place)
