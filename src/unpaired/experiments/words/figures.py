"""The slides' pictures."""

from unpaired.experiments.results import Results
from unpaired.report import plots
from unpaired.report.gallery import Gallery


def draw(results: Results, gallery: Gallery) -> None:
    examples = list(results.examples())
    if traced := {e.title: e.arrays for e in examples if "accuracy" in e.arrays}:
        caption = (
            "Nearest-neighbour P@1 and the objective, computed afterwards from snapshots of Q."
        )
        gallery.add("steps", plots.over_steps(traced), caption)
        return
    for example in (e for e in examples if e.names["method"] == "procrustes"):
        caption = f"{example.title}: a few test words and their translations, before and after."
        figure = plots.words(example.arrays["words"], *example.arrays["points"])
        gallery.add(f"words-{example.experiment}-{example.names['pair']}", figure, caption)
