"""A model's queries on an index, scored against judgements."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.core.errors import InputError
from unpaired.evaluation.search import Ranking
from unpaired.fitting.data import Side
from unpaired.formats import Format, Layout, Selection, base, judgements
from unpaired.formats.columns import Column
from unpaired.model.domain import Domain
from unpaired.model.model import Model
from unpaired.problem import SIDES

ID_NAMES = ("_id", "id", "ids")
OWN_ID_NAMES = {
    "query": ("query_id", "query-id", "query_ids", "qid"),
    "document": ("doc_id", "doc-id", "doc_ids", "docid", "docno", "document_id", "corpus-id"),
}

log = logging.getLogger(__name__)


def add_search_scores(
    summary: dict[str, Any],
    model: Model,
    sides: list[Side],
    queries: Any,
    relevance: Path,
    changes: dict[str, Any],
    id_column: str | None,
) -> None:
    """Queries of the source are mapped, and search the target. Others search the mapped source."""
    asked, side = _open_queries(model, sides, queries, changes)
    index = sides[not side]
    query_ids, document_ids, grades = judgements.read(relevance)
    query_rows = _rows_of(query_ids, asked, "query", None, relevance)
    document_rows = _rows_of(document_ids, index, "document", id_column, relevance)
    judged: dict[int, dict[int, int]] = {}
    for line, (query, row, grade) in enumerate(zip(query_rows, document_rows, grades)):
        # A document that the index lacks still counts as one that was not found.
        key = row if row >= 0 else -1 - int(document_ids.codes[line])
        judged.setdefault(int(query), {})[int(key)] = grade
    sample = asked.input.sample(asked.layout, Selection(also=sorted(set(judged) - {-1})))
    rows = sides[side].domain.encode(sample.rows, asked.input.name, sample.place).to(model.device)
    rankings = {"map": Ranking(rows if side else model.map.move(rows))}
    if summary["identity"] is not None:
        rankings["identity"] = Ranking(rows)
    for documents, taken in _blocks(model, index, not side):
        for name, ranking in rankings.items():
            ranking.add(model.map.move(documents) if side and name == "map" else documents, taken)
    for name, ranking in rankings.items():
        summary[name] |= ranking.scores([judged[row] for row in sample.taken.tolist()])
    summary["search"] = {
        "queries": len(sample.rows),
        "documents": index.sample.total,
        "mapped": "documents" if side else "queries",
    }


def refuse_documents(queries: Format, layout: Layout, sides: list[Side]) -> None:
    """One file may hold queries and documents, but then it must be said which are which."""
    for side in sides:
        same = (side.layout.part, side.layout.columns) == (layout.part, layout.columns)
        if queries.path and side.input.path == queries.path and same:
            raise InputError(
                f"--queries: the documents of {queries.name} would be read as the queries. Name "
                "the queries with a third --use."
            )


def _open_queries(
    model: Model, sides: list[Side], queries: Any, changes: dict[str, Any]
) -> tuple[Side, int]:
    """The queries, and the side whose space they are in: by their width, else by their centre."""
    try:
        given, layout = model.open(queries, SIDES[0], changes)
    except InputError as error:
        try:
            given, layout = model.open(queries, SIDES[1], changes)
        except InputError:
            raise error from None
    refuse_documents(given, layout, sides)
    sample = given.sample(layout, Selection(scattered=1000))
    asked = Side("queries", given.name, given, Domain(layout=layout), sample)

    def centre(side: Side) -> Tensor:
        rows = torch.tensor(side.sample.rows[:: len(side.sample.rows) // 2000 + 1]).float()
        return functional.normalize(rows).mean(0)

    own = centre(asked)
    distances = [
        float((own - centre(side)).norm()) if side.layout.dimensions == len(own) else np.inf
        for side in sides
    ]
    return asked, int(distances[1] < 0.8 * distances[0])


def _rows_of(ids: Column, side: Side, kind: str, column: str | None, path: Path) -> np.ndarray:
    """The row that each judgement names, or −1: by a column of ids, or else by its number."""
    one, total = side.input, side.sample.total
    own = _ids(one, (*filter(None, [column]), *OWN_ID_NAMES[kind], *ID_NAMES), total)
    if own is None:
        for value in ids.values:
            if not value.isdecimal() or int(value) >= total:
                raise InputError(
                    f"{path}: the {kind} {value!r} is not one of the {total} row numbers of "
                    f"{one.name}, which count from 0. Give the rows a column or an array called "
                    f"id or {OWN_ID_NAMES[kind][0]}."
                )
        return np.array([*map(int, ids.values), -1])[ids.codes]
    codes, firsts = np.unique(own.codes, return_index=True)
    rows = np.append(firsts[codes >= 0], -1)[ids.positions_in(own.values)]
    if absent := len(np.unique(ids.codes[rows < 0])):
        if absent == len(ids.values):
            raise InputError(
                f"{path}: no {kind} that it judges, such as {ids.values[0]!r}, is in {one.name}, "
                f"whose ids are such as {own.values[:1]}."
            )
        message = "%s: %d of its %d %s ids are not in %s"
        log.warning(message, path, absent, len(ids.values), kind, one.name)
    return rows


def _ids(one: Format, names: tuple[str, ...], total: int) -> Column | None:
    found = (one.column(name) for name in map(one.find_column, names) if name)
    return next((column for column in found if len(column.codes) == total), None)


def _blocks(model: Model, side: Side, number: int) -> Iterator[tuple[Tensor, np.ndarray]]:
    """Every row of an input, with its number, as many at a time as fit in memory."""
    total, step = side.sample.total, base.SAMPLE_BYTES // (8 * side.layout.dimensions)
    for start in range(0, total, step):
        wanted = Selection(also=range(start, min(total, start + step)))
        block = side.input.sample(side.layout, wanted)
        rows = side.domain.encode(block.rows, side.title, block.place)
        yield rows.to(model.device), block.taken
