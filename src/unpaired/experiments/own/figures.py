"""The pictures of a user's dataset."""

from unpaired.experiments.drawing import draw_images, draw_points
from unpaired.experiments.results import Results
from unpaired.report.gallery import Gallery


def draw(results: Results, gallery: Gallery) -> None:
    examples = results.examples()
    if examples[0].arrays["source"].ndim == 4:
        draw_images(examples, gallery, "Held-out images and their translations.")
    else:
        draw_points(
            examples,
            gallery,
            "Sources (dots) are joined to their images (crosses). The target is grey.",
        )
