"""Figures 3, 4, 5 and 10 of the first paper."""

from unpaired.experiments.drawing import draw_images
from unpaired.experiments.results import Results
from unpaired.report import plots
from unpaired.report.gallery import Gallery


def draw(results: Results, gallery: Gallery) -> None:
    caption = "The first held-out faces, translated. CelebA's terms forbid sharing them."
    draw_images(results.examples(), gallery, caption)
    if "gain" in (table := results.table()):
        figure = plots.against(table, "gain", ["transport_cost", "success"])
        gallery.add(
            "gain", figure, "Table 1: the mean and standard deviation over seeds at each gain."
        )
