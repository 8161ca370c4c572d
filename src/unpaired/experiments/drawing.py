"""The pictures that several families have."""

from unpaired.experiments.results import Example
from unpaired.report import plots, sheets
from unpaired.report.gallery import Gallery


def draw_images(examples: list[Example], gallery: Gallery, caption: str) -> None:
    """All methods side by side, then each flow's interpolations and its slider."""
    rows = {"input": examples[0].arrays["source"]}
    for example in examples:
        rows[example.title] = example.arrays["source_path"][-1]
        if "detailed" in example.arrays and "gain" not in example.names:
            rows[f"{example.title} + detail"] = example.arrays["detailed"]
    gallery.add("comparison", sheets.labelled(rows), caption)
    for example in (e for e in examples if "target_path" in e.arrays):
        paths = [example.arrays[f"{side}_path"] for side in ("source", "target")]
        if (paths[0][0] == paths[0][-1]).all():
            continue
        strips = {
            f"{way} {i + 1}": path[:, i]
            for way, path in zip(("forward", "reverse"), paths)
            for i in range(min(4, path.shape[1]))
        }
        text = f"{example.title}: held-out samples from time 0 (left) to 1 (right)."
        gallery.add(f"interpolation-{example.experiment}", sheets.labelled(strips), text)
        frames = [sheets.labelled({"forward": a, "reverse": b}) for a, b in zip(*paths)]
        gallery.add_slider(
            f"slider-{example.experiment}", frames, f"{example.title}: drag to move along the flow."
        )


def draw_points(examples: list[Example], gallery: Gallery, caption: str) -> None:
    """Where each map sends its samples, on one plane a dataset; and a slider for the last path."""
    for dataset in dict.fromkeys(e.names.get("dataset") for e in examples):
        panels = {
            e.title: (e.arrays["source"], e.arrays["source_path"][-1], e.arrays["target"])
            for e in examples
            if e.names.get("dataset") == dataset
        }
        gallery.add(f"maps-{dataset}" if dataset else "maps", plots.displacements(panels), caption)
    for example in [e for e in examples if len(e.arrays["source_path"]) > 1][-1:]:
        frames = plots.moving_points(example.arrays["source_path"], example.arrays["target_path"])
        gallery.add_slider("slider", frames, f"{example.title}: drag to move along the flow.")
