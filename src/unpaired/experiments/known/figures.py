"""Figures 1, 2 and 7 of the first paper."""

from unpaired.experiments.drawing import draw_points
from unpaired.experiments.results import Results
from unpaired.report import plots
from unpaired.report.gallery import Gallery


def draw(results: Results, gallery: Gallery) -> None:
    examples, table = results.examples(), results.table()
    lines = {
        e.title: (e.arrays["layers"], e.arrays["truth"]) for e in examples if "layers" in e.arrays
    }
    if lines:
        caption = (
            "Figure 7: the density after each residual block (filled) and under optimal transport "
            "(line). Below it the samples, coloured by where they started."
        )
        gallery.add("layers", plots.layer_densities(lines), caption)
        return
    lowest = min(e.arrays["dimensions"] for e in examples)
    caption = "Figure 1: sources (dots) are joined to their images (crosses). The target is grey."
    draw_points([e for e in examples if e.arrays["dimensions"] == lowest], gallery, caption)
    if "gain" in table:
        columns = ["l2_uvp", "discrepancy", "transport_cost_before", "transport_cost"]
        caption = (
            "Figure 2: distance to the optimal map, coherence (as a discrepancy), and cost "
            "before and after training; the mean and standard deviation over seeds."
        )
        gallery.add("gain", plots.against(table, "gain", columns), caption)
