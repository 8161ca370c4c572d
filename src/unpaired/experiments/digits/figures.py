"""Figure 8 of the first paper, and interpolations."""

from unpaired.experiments.drawing import draw_images
from unpaired.experiments.results import Results
from unpaired.report.gallery import Gallery


def draw(results: Results, gallery: Gallery) -> None:
    caption = (
        "Figure 8: held-out digits and their images. Task 1 changes the digit, and Task 2 its side."
    )
    draw_images(results.examples(), gallery, caption)
