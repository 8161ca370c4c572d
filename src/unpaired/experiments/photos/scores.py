"""What `unpaired evaluate` reports, and for zebras what their judge says."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from unpaired.experiments.own.scores import rows_of
from unpaired.experiments.photos.zebras import ZebraJudge
from unpaired.experiments.trial import Row, Trial
from unpaired.fitting.evaluating import evaluate
from unpaired.fitting.request import Request
from unpaired.model.model import Model


def score(trial: Trial) -> Iterator[Row]:
    folder, model = trial.folder("dataset"), trial.model
    tests = folder / "source_test", folder / "target_test"
    rows = rows_of(trial, evaluate(model, Request(tests)))
    if trial.about["collection"] == "horse2zebra":
        judge, (horses, zebras) = ZebraJudge(model.device), map(read_all, tests)
        real = judge.read(zebras)
        rows[0] |= judge.scores(horses, translated(model, horses), real)
        if trial.job.options["baseline"]:
            rows[1] |= judge.scores(horses, horses, real)
    yield from rows


def read_all(folder: Path) -> list[np.ndarray]:
    return [np.asarray(Image.open(path).convert("RGB")) for path in sorted(folder.iterdir())]


def translated(model: Model, pictures: list[np.ndarray]) -> list[np.ndarray]:
    return [model.transform(picture[None])[0] for picture in pictures]
