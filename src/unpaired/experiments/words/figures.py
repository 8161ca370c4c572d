"""The slides' pictures."""

from unpaired.experiments.results import Results
from unpaired.report import plots
from unpaired.report.gallery import Gallery


def draw(results: Results, gallery: Gallery) -> None:
    examples = results.examples()
    last_pair = [e for e in examples if e.names["pair"] == examples[-1].names["pair"]]
    if traced := {e.title: e.arrays for e in last_pair if "accuracy" in e.arrays}:
        caption = (
            "Nearest-neighbour P@1 and the objective, computed afterwards from snapshots of Q."
        )
        gallery.add("steps", plots.over_steps(traced), caption)
        if "batch_size" in (table := results.table()):
            table["method"] = table["pair"] + ", " + table["method"]  # A line for each.
            columns = [name for name in ("nn_p_at_1", "seconds") if name in table]
            figure = plots.against(table, "batch_size", columns)
            gallery.add("batch_size", figure, "Nearest-neighbour P@1 by batch size.")
        return
    for example in (e for e in examples if e.names["method"] == "procrustes"):
        caption = f"{example.title}: a few test words and their translations, before and after."
        figure = plots.words(example.arrays["words"], *example.arrays["points"])
        gallery.add(f"words-{example.experiment}-{example.names['pair']}", figure, caption)
