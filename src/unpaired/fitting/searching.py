"""A model's queries on an index, scored against judgements."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.checks.searches import with_judgements
from unpaired.checks.verdict import Verdict
from unpaired.core.console import warn
from unpaired.core.errors import InputError
from unpaired.evaluation.search import NO_DOCUMENT, Ranking
from unpaired.fitting.data import Side
from unpaired.fitting.request import Request
from unpaired.formats import Format, Layout, Selection, base, judgements
from unpaired.formats.columns import EMPTY, Column
from unpaired.model.domain import Domain
from unpaired.model.model import Model
from unpaired.problem import SIDES
from unpaired.transport.sampling import strided

OLD = "--old-queries"
ID_NAMES = ("_id", "id", "ids")
OWN_ID_NAMES = {
    "query": re.compile(r"(q|query|question|topic)[ _-]?ids?", re.IGNORECASE),
    "document": re.compile(r"(doc|document|corpus|p|passage)[ _-]?(ids?|no)", re.IGNORECASE),
}


def add_search_scores(
    summary: dict[str, Any],
    verdict: Verdict,
    model: Model,
    sides: list[Side],
    request: Request,
    changes: list[dict[str, Any]],
) -> Verdict:
    """Queries of the source are mapped, and search the target. Others search the mapped source.

    Old queries search the index as it is, and then the scores count in the returned verdict.
    """
    assert request.relevance is not None
    asked, side = _open_queries(model, sides, request.queries, changes[0], "--queries")
    index, relevance = sides[1 - side], request.relevance
    query_ids, document_ids, grades, beir = judgements.read(relevance)
    query_names = _ids(asked, query_ids, "query", None, relevance)
    document_names = _ids(index, document_ids, "document", request.known.on, relevance)
    query_rows = _first_rows(query_ids, query_names)
    document_rows = _first_rows(document_ids, document_names)
    # A document that the index lacks still counts as one that was not found.
    absent = index.sample.total + document_ids.codes
    judged: dict[int, dict[int, int]] = {}
    for query, document, grade in zip(
        query_rows.tolist(), np.where(document_rows == EMPTY, absent, document_rows), grades
    ):
        judged.setdefault(query, {})[int(document)] = grade
    rows, numbers = _read(asked, sides[side].domain, sorted(set(judged) - {EMPTY}))
    rows, excluded = rows.to(model.device), [NO_DOCUMENT]
    if query_names and document_names and beir:
        # As in BEIR, a query does not find itself, unless that is what it is meant to find.
        own = _first_rows(query_names, document_names)
        excluded = [NO_DOCUMENT if judged[n].get(own[n], 0) > 0 else int(own[n]) for n in numbers]
    rankings = {"map": Ranking(rows if side else model.map.move(rows), excluded)}
    if summary["identity"] is not None:
        rankings["identity"] = Ranking(rows, excluded)
    if request.old_queries is not None:
        old, _ = _open_queries(model, sides, request.old_queries, changes[1], OLD, 1 - side)
        old_rows = _first_rows(query_ids, _ids(old, query_ids, "query", None, relevance))
        twin = dict(zip(query_rows.tolist(), old_rows.tolist()))
        rows, taken = _read(old, index.domain, sorted({twin[n] for n in numbers} - {EMPTY}))
        if lacking := len(numbers) - len(taken):
            raise InputError(f"{OLD}: {old.title} lacks {lacking} of the judged queries. Add them.")
        rows = rows[np.searchsorted(taken, [twin[n] for n in numbers])]
        rankings["old"], summary["old"] = Ranking(rows.to(model.device), excluded), {}
    owners = _first_rows(document_names, document_names) if document_names else None
    for block, places in _blocks(model, index):
        found = places if owners is None else np.where(owners[places] < 0, places, owners[places])
        for name, ranking in rankings.items():
            ranking.add(model.map.move(block) if side and name == "map" else block, found)
    for name, ranking in rankings.items():
        summary[name] |= ranking.scores([judged[n] for n in numbers])
    summary["search"] = {
        "queries": len(numbers),
        "documents": index.sample.total,
        "mapped": "documents" if side else "queries",
    }
    if "old" not in rankings:
        return verdict
    ours, theirs = (summary[name]["ndcg_at_10"] for name in ("map", "old"))
    return with_judgements(verdict, ours, theirs, len(numbers))


def refuse_documents(
    queries: Format, layout: Layout, sides: list[Side], flag: str = "--queries"
) -> None:
    """One file may hold queries and documents, but then it must be said which are which."""
    for side in sides:
        same = (side.layout.part, side.layout.columns) == (layout.part, layout.columns)
        if queries.path and side.input.path == queries.path and same:
            raise InputError(
                f"{flag}: the documents of {queries.name} would be read as the queries. Name "
                f"the queries with a {'fourth' if flag == OLD else 'third'} --use."
            )


def _open_queries(
    model: Model,
    sides: list[Side],
    queries: Any,
    changes: dict[str, Any],
    flag: str,
    expected: int = 0,
) -> tuple[Side, int]:
    """The queries, and the side whose space they are in: by their width, else by their centre."""
    try:
        given, layout = model.open(queries, SIDES[expected], changes)
    except InputError as error:
        try:
            given, layout = model.open(queries, SIDES[1 - expected], changes)
        except InputError:
            raise error from None
    refuse_documents(given, layout, sides, flag)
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
    if distances[1 - expected] >= 0.8 * distances[expected]:
        return asked, expected
    if flag == OLD:
        raise InputError(
            f"{OLD}: the rows of {given.name} are not like those of the index, "
            f"{sides[expected].title}. Embed the queries with the model that made the index."
        )
    return asked, 1 - expected


def _read(side: Side, domain: Domain, numbers: Sequence[int]) -> tuple[Tensor, list[int]]:
    """The complete rows among those with these rising numbers, encoded, and their numbers."""
    sample = side.input.sample(side.layout, Selection(also=numbers))
    return domain.encode(sample.rows, side.title, sample.place), sample.taken.tolist()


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


def _blocks(model: Model, side: Side) -> Iterator[tuple[Tensor, np.ndarray]]:
    """Every row of an input, with its number, as many at a time as fit in memory."""
    total, step = side.sample.total, base.SAMPLE_BYTES // (8 * side.layout.dimensions)
    for start in range(0, total, step):
        rows, numbers = _read(side, side.domain, range(start, min(total, start + step)))
        yield rows.to(model.device), np.array(numbers, int)
