"""`unpaired lexicon`: the best translations, as lines of word, translation and CSLS score."""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from unpaired.commands.inputs import read_codes
from unpaired.core.errors import InputError
from unpaired.data import domains, pairs, vectors
from unpaired.evaluation.retrieval import Retrieval
from unpaired.maps._load import load

log = logging.getLogger(__name__)


def lexicon(
    model_path: Path, source: Path, target: Path, words: Sequence[str], *, top: int, reverse: bool
) -> None:
    if domains.common_kind(source, target) != "words":
        raise InputError(f"{source}: lexicon needs two files of word vectors.")
    model, paths = load(model_path), (source, target)
    (asked, x), (offered, y) = (
        read_codes(model, paths[side], side, domains.Selection(sys.maxsize))
        for side in (reverse, not reverse)
    )
    found = [pairs.rows_of(asked.names, [word])[0] for word in words] or range(len(asked.names))
    queries = [row for row in found if row is not None]
    if missing := [word for word, row in zip(words, found) if row is None]:
        message = f"{paths[reverse]} does not hold {', '.join(map(repr, missing))}"
        if not queries:
            raise InputError(f"{message}. To translate from the target, add --reverse.")
        log.warning(message)
    scores, rows = Retrieval.through(model, x, y, reverse=reverse).best(queries, top)
    for query, its_scores, its_rows in zip(queries, scores.tolist(), rows.tolist()):
        for score, row in zip(its_scores, its_rows):
            line = f"{asked.names[query]}\t{offered.names[row]}\t{score:.4f}\n"
            sys.stdout.buffer.write(line.encode(errors=vectors.TEXT_ERRORS))
