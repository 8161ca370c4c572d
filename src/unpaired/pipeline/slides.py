"""The slides' table from the Wikipedia vectors, made in a project of its own."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from unpaired.core.errors import RunError
from unpaired.experiments.papers import PUBLISHED
from unpaired.pipeline import params

FOLDER, TABLE = Path("data/slides"), "word_translation"


def make_table(snakemake_options: Sequence[str]) -> None:
    """Run the table's rows at `paper` scale, and print them beside the slides' figures."""
    programs, values = Path(sys.executable).parent, only_the_table()
    if not FOLDER.exists():
        _run(programs / "unpaired", "init", FOLDER)
    params.write(values, FOLDER)
    shutil.copytree("profiles", FOLDER / "profiles", dirs_exist_ok=True)
    if data := os.environ.get("UNPAIRED_DATA"):
        os.environ["UNPAIRED_DATA"] = str(Path(data).absolute())
    _run(programs / "snakemake", *(snakemake_options or ["--cores", "all"]), folder=FOLDER)
    tables = FOLDER / "results/paper/tables"
    table = side_by_side(pd.read_csv(tables / f"{TABLE}.csv"))
    table.to_csv(tables.with_name("slides.csv"))
    print(f"P@1 with CSLS\n{table.to_string(na_rep='')}\nWrote {tables.with_name('slides.csv')}")


def only_the_table() -> dict[str, Any]:
    """The content of params.yaml at `paper` scale, with just the experiments of the table."""
    paper = params.at("paper")
    rows = (name for name, e in paper.experiments.items() if (e.table or e.dataset) == TABLE)
    return paper.standing_alone(rows)


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each method, and for each pair of languages our column and the slides'."""
    ours = table.pivot_table("p_at_1", "method", "pair", sort=False).round(1)
    slides = PUBLISHED[TABLE].table.set_index("method").reindex(ours.index, columns=ours.columns)
    both = {"ours": ours, "slides": slides}
    return pd.DataFrame({f"{pair} {who}": both[who][pair] for pair in ours for who in both})


def _run(*command: str | Path, folder: Path = Path()) -> None:
    if subprocess.run(command, cwd=folder).returncode:
        raise RunError(
            f"{Path(command[0]).name} failed; see above. Run the same command to resume."
        )
