"""Tables for a paper: a few scores, with their means and spreads over seeds, as CSV and LaTeX."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

NO_MAP = "no map"
CONTEXT = ["experiment", "data", "scale", "note"]
PARTS = ("_std", "_low", "_high")
MOST_SCORES = 4
OTHERS = (
    "zebra ssim_to_input frechet_vit_features psnr ssim ndcg_at_10 p_at_1 class_kept "
    "label_accuracy discrepancy transport_cost round_trip_error"
)
# A table shows those of its family's scores that it has, or else the first few of `OTHERS`.
HEADLINES = {
    "digits": "coherence task1 task2 reverse_task1 reverse_task2 round_trip_error straightness",
    "faces": "success attributes_kept frechet_judge_features transport_cost",
    "known": "l2_uvp reverse_l2_uvp discrepancy transport_cost",
    "words": "p_at_1 p_at_10 nn_p_at_1 coverage",
}
_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}"}


def averaged(long: pd.DataFrame, scores: Sequence[str] = ()) -> pd.DataFrame:
    """One row a result: its names, the mean and spread of these `scores` or of all, and `seeds`."""
    keys = list(long.columns.drop(["seed", "score", "value"]))
    rows = []
    for names, runs in long.groupby(keys, sort=False):
        row = dict(zip(keys, names))
        for score, values in runs.groupby("score", sort=False)["value"]:
            row[score] = values.mean()
            if len(values) > 1 and not score.endswith(PARTS):
                row[f"{score}_std"] = values.std() if values.nunique() != 1 else 0.0
        rows.append(row | {"seeds": runs["seed"].nunique()})
    shown = [name + part for name in scores or long["score"].unique() for part in ("", "_std")]
    order = [*(key for key in keys if key not in CONTEXT), *shown, "seeds", *CONTEXT]
    return pd.DataFrame(rows).filter(dict.fromkeys(order))


def headlines(long: pd.DataFrame, family: str, extra: Sequence[str]) -> list[str]:
    """The scores that a table shows unless its owner chooses."""
    found = set(long["score"])
    others = [name for name in OTHERS.split() if name in found][:MOST_SCORES]
    first = HEADLINES[family].split() if family in HEADLINES else others
    return [name for name in (*first, *extra, "reliable", "seconds") if name in found]


def title(names: Mapping[str, Any]) -> str:
    """What tells a result from the others, in words."""
    plain = ("dataset", "method", "cost", "pair", "direction")
    words = (
        str(value) if key in plain else f"{key} {value}"
        for key, value in names.items()
        if key != "data" and value not in ("none", "")
    )
    return ", ".join(words).replace("_", " ")


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Each score as text, with its spread over seeds and its interval folded in."""

    def cell(row: pd.Series, name: str) -> str:
        if pd.isna(row[name]) or isinstance(row[name], str):
            return row[name] if isinstance(row[name], str) else ""
        spread, low, high = (row.get(name + part) for part in PARTS)
        text = _number(row[name], 4) + (f" ± {_number(spread, 2)}" if pd.notna(spread) else "")
        return text + (f" [{low:.1f}, {high:.1f}]" if pd.notna(low) else "")

    folded = {name + part for name in table for part in PARTS}
    names = [name for name in table if name not in folded]
    return pd.DataFrame([{name: cell(row, name) for name in names} for _, row in table.iterrows()])


def bare(table: pd.DataFrame) -> pd.DataFrame:
    """`readable`, with no context, except the experiment where nothing else tells rows apart."""
    text = readable(table)
    names = [name for name in table if table[name].dtype.kind != "f" and name in text]
    alike = text.duplicated([name for name in names if name not in CONTEXT]).any()
    idle = [name for name in CONTEXT if not (alike and name == "experiment")]
    idle += ["cost"] * ("cost" in text and bool((text["cost"] == "none").all()))
    return text.drop(columns=idle, errors="ignore")


def latex(table: pd.DataFrame) -> str:
    """A `tabular` for the package booktabs. Its comments hold what a caption must say."""
    text = bare(table)
    remarks = [f"Scale: {table['scale'].iloc[0]}. Mean and standard deviation over seeds."]
    remarks += [f"Data: {data}" for data in table["data"].unique()]
    if "note" in table:
        noted = table[table["note"] != ""].drop_duplicates("experiment")
        remarks += [f"{row.experiment} ({row.method}): {row.note}" for row in noted.itertuples()]
    kinds = "".join("r" if table[name].dtype.kind in "fi" else "l" for name in text)
    head, *body = (
        " & ".join(map(_typeset, row)) + r" \\"
        for row in (text.columns.str.replace("_", " "), *text.to_numpy())
    )
    lines = [rf"\begin{{tabular}}{{{kinds}}}", r"\toprule", head, r"\midrule", *body]
    comments = ["% " + " ".join(remark.split()) for remark in remarks]
    return "\n".join([*comments, *lines, r"\bottomrule", r"\end{tabular}", ""])


def _number(value: float, digits: int) -> str:
    return f"{value:.0f}" if 10**digits - 0.5 <= abs(value) < 1e6 else f"{value:.{digits}g}"


def _typeset(text: str) -> str:
    text = re.sub(r"[\\~^<>|[&%$#_{}]", lambda m: _ESCAPES.get(m[0], "\\" + m[0]), text)
    powers = r"(?<!\S)(-?[\d.]+)e\+?(-?)0*(\d+)(?!\S)"
    return re.sub(powers, r"$\1\\times10^{\2\3}$", text).replace("±", r"$\pm$")
