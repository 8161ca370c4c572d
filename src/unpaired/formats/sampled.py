"""Rows that were read already, as an input: one domain of a larger one, or a barycentre."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.formats.base import Format, Journey, Sample, Selection
from unpaired.formats.layout import Layout


class Sampled(Format):
    """It is read as the input `origin` was, and counts its own rows from 0."""

    noun = "rows"

    def __init__(self, origin: Format, layout: Layout, sample: Sample, name: str) -> None:
        super().__init__(sample, origin.reading, name)
        self.layout = layout
        self.holds_words = origin.holds_words  # type: ignore[misc]

    @classmethod
    def claims(cls, data: Any) -> bool:
        return False

    def survey(self) -> Layout:
        return self.layout

    def adopt(self, fitted: Layout) -> Layout:
        self.check_dimensions(self.layout.dimensions, fitted)
        return self.layout

    def sample(self, layout: Layout, selection: Selection) -> Sample:
        total = len(self.data.rows)
        if self.holds_words:
            selection = Selection(selection.leading + selection.scattered)
        positions = selection.of(total, self.data.rows[0].nbytes)
        return replace(self.data.part(positions), taken=np.asarray(positions), total=total)

    def rewrite(self, journey: Journey, output: Path | None = None) -> np.ndarray:
        return journey.move(self.data)
