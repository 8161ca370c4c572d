"""A model's queries on an index, scored against judgements."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.core.console import warn
from unpaired.core.errors import InputError
from unpaired.evaluation.search import NO_DOCUMENT, Ranking
from unpaired.fitting.data import Side
from unpaired.formats import Format, Layout, Selection, base, judgements
from unpaired.formats.columns import EMPTY, Column
from unpaired.model.domain import Domain
from unpaired.model.model import Model
from unpaired.problem import SIDES
from unpaired.transport.sampling import strided

ID_NAMES = ("_id", "id", "ids")
OWN_ID_NAMES = {
    "query": re.compile(r"(q|query|question|topic)[ _-]?ids?", re.IGNORECASE),
    "document": re.compile(r"(doc|document|corpus|p|passage)[ _-]?(ids?|no)", re.IGNORECASE),
}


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
    other = 1 - side
    index = sides[other]
    query_ids, document_ids, grades, beir = judgements.read(relevance)
    query_names = _ids(asked, query_ids, "query", None, relevance)
    document_names = _ids(index, document_ids, "document", id_column, relevance)
    query_rows = _first_rows(query_ids, query_names)
    document_rows = _first_rows(document_ids, document_names)
    # A document that the index lacks still counts as one that was not found.
    absent = index.sample.total + document_ids.codes
    judged: dict[int, dict[int, int]] = {}
    for query, document, grade in zip(
        query_rows.tolist(), np.where(document_rows == EMPTY, absent, document_rows), grades
    ):
        judged.setdefault(query, {})[int(document)] = grade
    sample = asked.input.sample(asked.layout, Selection(also=sorted(set(judged) - {EMPTY})))
    excluded = [NO_DOCUMENT]
    if query_names and document_names and beir:
        # As in BEIR, a query does not find itself, unless that is what it is meant to find.
        own = _first_rows(query_names, document_names)
        excluded = [
            NO_DOCUMENT if judged[row].get(own[row], 0) > 0 else int(own[row])
            for row in sample.taken.tolist()
        ]
    rows = sides[side].domain.encode(sample.rows, asked.input.name, sample.place).to(model.device)
    rankings = {"map": Ranking(rows if side else model.map.move(rows), excluded)}
    if summary["identity"] is not None:
        rankings["identity"] = Ranking(rows, excluded)
    owners = _first_rows(document_names, document_names) if document_names else None
    for block, taken in _blocks(model, index, other):
        documents = taken if owners is None else np.where(owners[taken] < 0, taken, owners[taken])
        for name, ranking in rankings.items():
            ranking.add(model.map.move(block) if side and name == "map" else block, documents)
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
        rows = torch.tensor(strided(side.sample.rows)).float()
        return functional.normalize(rows).mean(0)

    own = centre(asked)
    distances = [
        float((own - centre(side)).norm()) if side.layout.dimensions == len(own) else np.inf
        for side in sides
    ]
    return asked, int(distances[1] < 0.8 * distances[0])


def _ids(side: Side, judged: Column, kind: str, column: str | None, path: Path) -> Column | None:
    """The column of ids that holds most of the `judged` ones, or None if they are row numbers."""
    one, total = side.input, side.sample.total
    own = filter(OWN_ID_NAMES[kind].fullmatch, one.column_names())
    names = map(one.find_column, (*filter(None, [column]), *own, *ID_NAMES))
    columns = [ids for ids in map(one.column, filter(None, names)) if len(ids.codes) == total]
    if columns:
        absent = [(Column.of(judged.values).positions_in(c.values) == EMPTY).sum() for c in columns]
        if min(absent) == len(judged.values):
            raise InputError(
                f"{path}: no {kind} that it judges, such as {judged.values[0]!r}, is in "
                f"{one.name}, whose ids are such as {columns[0].values[:1]}."
            )
        if min(absent):
            lacking = f"{min(absent)} of its {len(judged.values)} {kind} ids"
            warn(f"{path}: {lacking} are not in {one.name}")
        return columns[np.argmin(absent)]
    for value in judged.values:
        if not value.isdecimal() or int(value) >= total:
            raise InputError(
                f"{path}: the {kind} {value!r} is not one of the {total} row numbers of "
                f"{one.name}, which count from 0. Give the rows a column or an array called "
                "id."
            )
    return None


def _first_rows(wanted: Column, ids: Column | None) -> np.ndarray:
    """For each of `wanted`, the first row with that id, or `EMPTY`. With no ids, its number."""
    if ids is None:
        return np.array([*map(int, wanted.values), EMPTY])[wanted.codes]
    codes, firsts = np.unique(ids.codes, return_index=True)
    return np.append(firsts[codes != EMPTY], EMPTY)[wanted.positions_in(ids.values)]


def _blocks(model: Model, side: Side, number: int) -> Iterator[tuple[Tensor, np.ndarray]]:
    """Every row of an input, with its number, as many at a time as fit in memory."""
    total, step = side.sample.total, base.SAMPLE_BYTES // (8 * side.layout.dimensions)
    for start in range(0, total, step):
        wanted = Selection(also=range(start, min(total, start + step)))
        block = side.input.sample(side.layout, wanted)
        rows = side.domain.encode(block.rows, side.title, block.place)
        yield rows.to(model.device), block.taken
