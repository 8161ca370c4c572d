"""CelebA's men as women, cropped but not resized, by `unpaired fit` and `unpaired apply --detail`.

DATA holds celeba/. Inputs, the judge, models and outputs stay in WORK, and a model that is there
is not fitted again. The judge takes no part in the fit.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import torch
from common import UNPAIRED, measure
from PIL import Image

import unpaired
from unpaired.evaluation.metrics import rate, rate_interval
from unpaired.evaluation.pictures import ssim
from unpaired.experiments.faces import files as celeba
from unpaired.experiments.judge import Judge, JudgeSettings
from unpaired.experiments.photos.scores import read_all
from unpaired.photos.field import blurred
from unpaired.training.images import to_float
from unpaired.training.loop import Run

SETTINGS = [
    *("autoencoder.width=32", "autoencoder.steps=4500", "autoencoder.learning_rate=0.002"),
    *("autoencoder.isometry=0", "autoencoder.structure=0.1", "autoencoder.mirror=true"),
    *("steps=2500", "batch_size=128", "learning_rate=0.002", "lambda_start=20", "lambda_end=2"),
    "margin=1",
]
FRAME = 15, 35, 163, 183  # The middle 148 pixels, as in the pipeline. Nothing is resized.


def folder_of(root, names, folder):
    if not folder.exists():
        folder.mkdir(parents=True)
        for name, face in zip(names, celeba.open_faces(root, names)):
            face.crop(FRAME).save((folder / name).with_suffix(".png"), compress_level=0)
    return folder


def judge_of(root, attributes, path):
    """The judge of the pipeline's `standard` scale."""
    if not path.exists():
        pictures = celeba.read_faces(root, attributes.index, 64, 148)
        settings = JudgeSettings(width=24, steps=2000, mirror=True)
        torch.save(Judge.fit(pictures, attributes.to_numpy(), settings, Run()).state_dict(), path)
    shape = {"size": 64, "channels": 3, "attributes": 40, "width": 24}
    return Judge.restore(torch.load(path), shape)


def read(judge, pictures):
    return judge.read(np.stack([Image.fromarray(p).resize((64, 64)) for p in pictures]))[0]


def floats(picture):
    return to_float(torch.tensor(picture)[None])


def sharpness(pictures):
    """The mean size of the finest detail in the faces, in levels of 255."""
    return 255 * np.mean([(p - blurred(p, 1)).abs().mean() for p in map(floats, pictures)])


def describe(title, judge, male, pictures, inputs=None):
    found = read(judge, pictures)
    women = ~found[:, male]
    low, high = rate_interval(women)
    line = f"{len(pictures)} {title}: {rate(women):.1f}% women ({low:.1f} to {high:.1f})"
    line += f", finest detail {sharpness(pictures):.2f} levels"
    if inputs:
        kept = np.delete(found == read(judge, inputs), male, 1)
        near = np.mean([ssim(floats(x), floats(y)) for x, y in zip(inputs, pictures)])
        line += f", other attributes kept {100 * kept.mean():.1f}%, SSIM to the input {near:.3f}"
    print(line)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="as for fit"
    )
    args = parser.parse_args()
    root, work = args.data / "celeba", args.work / "faces"
    attributes, parts = celeba.read_lists(root)
    men, women, held_men, held_women = (
        folder_of(root, attributes.index[(parts == part) & (attributes.Male == male)], folder)
        for part in ("train", args.split)
        for male, folder in ((True, work / f"{part}-men"), (False, work / f"{part}-women"))
    )
    if not (path := work / "-".join(["model", *args.set])).exists():
        options = [f"--set={item}" for item in SETTINGS + args.set]
        print("fit:", measure(*UNPAIRED, "fit", men, women, "-o", path, "--method=flow", *options))
    model = unpaired.load(path)
    print(model.verdict, *(f"{c.name}={c.figure}/{c.threshold}" for c in model.checks))
    shutil.rmtree(outputs := Path(f"{path}-{args.split}"), ignore_errors=True)
    print("apply:", measure(*UNPAIRED, "apply", path, held_men, "-o", outputs, "--detail"))

    judge = judge_of(root, attributes[parts == "train"], work / "judge.pt")
    male, inputs = attributes.columns.get_loc("Male"), read_all(held_men)
    describe("women", judge, male, read_all(held_women))
    describe("men", judge, male, inputs)
    describe("outputs", judge, male, read_all(outputs), inputs)
    shift = np.stack(read_all(women)).mean(0) - np.stack(read_all(men)).mean(0)
    shifted = [(picture + shift).round().clip(0, 255).astype("u1") for picture in inputs]
    describe("men plus the difference of the mean faces", judge, male, shifted, inputs)


if __name__ == "__main__":
    main()
