"""The flow on pixels: its scores, its time and its verdict on real photographs.

| Task | DATA holds | Measures |
|---|---|---|
| `lol` | lol/ | PSNR and SSIM at full size, forwards and in reverse |
| `underwater` | underwater/ | The same |
| `zebras` | horse2zebra/ | The share called zebras, SSIM to the input, and a Fréchet distance |
| `kinds` | horse2zebra/ | PSNR and the verdict on planted changes of other kinds |
| `large` | lol/ | The time and memory of `apply` on 12 megapixels, with the model of `lol` |

Inputs, models and outputs stay in WORK, and a model that is there is not fitted again.
"""

import argparse
import json
import logging
import shutil
import time
from pathlib import Path

import numpy as np
import torch
from common import UNPAIRED, measure
from photograph_kinds import KINDS, write_kind
from PIL import Image

import unpaired
from unpaired.evaluation.pictures import psnr, ssim
from unpaired.experiments.photos.photographs import lay_out
from unpaired.experiments.photos.scores import read_all, translated
from unpaired.experiments.photos.zebras import Opinion, ZebraJudge
from unpaired.training.images import to_float


def fitted(args, folder):
    """The model between the folder's `source` and `target`, with the settings asked for."""
    path = folder / "-".join(["model", *args.set]).replace("/", "_")
    if not path.exists():
        settings = [f"--set={item}" for item in args.set]
        options = "-o", path, "--seed", args.seed, "--report", f"{path}.html", *settings
        print("fit:", measure(*UNPAIRED, "fit", folder / "source", folder / "target", *options))
    model = unpaired.load(path)
    print(
        model.settings, model.verdict, *(f"{c.name}={c.figure}/{c.threshold}" for c in model.checks)
    )
    return model


def laid_out(args, name, size):
    if not (folder := args.work / f"{name}-{args.split}").exists():
        lay_out(args.data / name, folder, args.split, size)
    return folder


def nearness(outputs, truths):
    pairs = [[to_float(torch.tensor(p)[None]) for p in pair] for pair in zip(outputs, truths)]
    return "{:.2f} dB, SSIM {:.3f}".format(*np.mean([[psnr(*p), ssim(*p)] for p in pairs], 0))


def reinhard(pictures, targets):
    """Each picture with the targets' usual mean and deviation in each channel of CIELAB."""

    def in_lab(picture):
        return np.asarray(Image.fromarray(picture).convert("LAB")).view("i1").astype(float)

    def channels(picture):
        return (lab := in_lab(picture)) + 256 * (lab < 0) * [1, 0, 0]

    mean, deviation = np.mean([[t.mean((0, 1)), t.std((0, 1))] for t in map(channels, targets)], 0)
    for lab in map(channels, pictures):
        lab = (lab - lab.mean((0, 1))) / lab.std((0, 1)).clip(1e-3) * deviation + mean
        levels = lab.round().clip([0, -128, -128], [255, 127, 127]).astype(int).astype("u1")
        yield np.asarray(Image.frombytes("LAB", lab.shape[1::-1], levels.tobytes()).convert("RGB"))


def paired(args, name):
    model = fitted(args, folder := laid_out(args, name, None))
    given, truths = read_all(folder / "source_test"), read_all(folder / "target_test")
    outputs = translated(model, given)
    print("Reinhard:", nearness(reinhard(given, read_all(folder / "target")), truths))
    print("forwards:", nearness(outputs, truths))
    for title, pictures in (("reverse:", truths), ("there and back:", outputs)):
        print(title, nearness([model.inverse_transform(p[None])[0] for p in pictures], given))


def lol(args):
    paired(args, "lol")


def underwater(args):
    paired(args, "underwater")


def zebras(args):
    model = fitted(args, folder := laid_out(args, "horse2zebra", 128))
    judge, horses = ZebraJudge(model.device), read_all(folder / "source_test")
    if not (kept := folder / "real.pt").exists():
        real = judge.read(read_all(folder / "target_test"))
        torch.save([torch.from_numpy(real.zebra), real.features], kept)
    called, features = torch.load(kept)
    outputs = translated(model, horses)
    print(json.dumps(judge.scores(horses, outputs, Opinion(called.numpy(), features))))
    print("there and back:", nearness(model.inverse_transform(np.stack(outputs)), horses))


def kinds(args):
    logging.disable(logging.WARNING)
    for name in args.only or KINDS:
        if not (folder := args.work / "kinds" / name).exists():
            write_kind(name, args.data / "horse2zebra", folder, args.seed)
        start = time.process_time()
        settings = {key: json.loads(value) for key, value in (i.split("=") for i in args.set)}
        model = unpaired.fit(folder / "source", folder / "target", seed=args.seed, **settings)
        seconds = time.process_time() - start
        model.save(folder / "model")
        found = unpaired.evaluate(model, folder / "source_test", folder / "target_test")
        scores = (f"{found[k]['psnr']:.1f} dB, {found[k]['ssim']:.2f}" for k in ("identity", "map"))
        doubts = [f"{c.name}={c.figure}/{c.threshold}" for c in model.checks if c.answer != "pass"]
        how = f"steps={model.settings.steps} critic={model.settings.critic[:13]}, {seconds:.0f} s"
        print(f"{name}: {' to '.join(scores)}; {how}; {model.verdict}", *doubts, flush=True)


def large(args):
    model = laid_out(args, "lol", None) / "-".join(["model", *args.set]).replace("/", "_")
    dark = np.stack(read_all(model.with_name("source"))[:56]).reshape(8, 7, 400, 600, 3)
    mosaic = Image.fromarray(dark.swapaxes(1, 2).reshape(3200, 4200, 3)[:3000, :4000])
    for ending in ("jpg", "png"):
        shutil.rmtree(folder := args.work / "large" / ending, ignore_errors=True)
        (folder / "in").mkdir(parents=True)
        mosaic.save(folder / "in" / f"mosaic.{ending}", quality=95, compress_level=1)
        print(ending, measure(*UNPAIRED, "apply", model, folder / "in", "-o", folder / "out"))


def main():
    tasks = {task.__name__: task for task in (lol, underwater, zebras, kinds, large)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", choices=tasks)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="as for fit"
    )
    parser.add_argument("--only", nargs="+", choices=KINDS, help="of the kinds")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    tasks[args.task](args)


if __name__ == "__main__":
    main()
