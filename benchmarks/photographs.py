"""The flow on pixels: its scores, its time and its verdict on real photographs.

| Task | DATA holds | Measures |
|---|---|---|
| `lol` | lol/ | PSNR and SSIM at full size, forwards and in reverse |
| `underwater` | underwater/ | The same |
| `zebras` | horse2zebra/ | The share called zebras, SSIM to the input, and a Fréchet distance |
| `seasons` | summer2winter/ | The share of summers that a probe then calls winter, and SSIM |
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
from sklearn.linear_model import RidgeClassifierCV

import unpaired
from unpaired.evaluation.metrics import rate, rate_interval
from unpaired.evaluation.pictures import psnr, ssim
from unpaired.experiments.photos.photographs import lay_out
from unpaired.experiments.photos.scores import read_all, translated
from unpaired.experiments.photos.zebras import Opinion, ZebraJudge
from unpaired.photos import reinhard
from unpaired.photos.photo_set import floats
from unpaired.training.images import mixed_precision, to_bytes, to_float
from unpaired.transport.sampling import strided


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


def simple(model, pictures):
    """Byte pictures under Reinhard's transfer, as `evaluate` makes it."""
    aim, given = torch.tensor(model.findings["reinhard"]), (floats(p.copy()) for p in pictures)
    return [to_bytes(reinhard.transfer(x, reinhard.moments(x), aim))[0].numpy() for x in given]


def paired(args, name):
    model = fitted(args, folder := laid_out(args, name, None))
    given, truths = read_all(folder / "source_test"), read_all(folder / "target_test")
    outputs = translated(model, given)
    print("Reinhard:", nearness(simple(model, given), truths))
    print("forwards:", nearness(outputs, truths))
    found = unpaired.evaluate(model, folder / "source_test", folder / "target_test")
    print(found["verdict"], *("{name}={figure}/{threshold}".format(**c) for c in found["checks"]))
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
    for title, own in (("ours:", outputs), ("Reinhard:", simple(model, horses))):
        print(title, json.dumps(judge.scores(horses, own, Opinion(called.numpy(), features))))
    print("there and back:", nearness(model.inverse_transform(np.stack(outputs)), horses))


def seasons(args):
    model = fitted(args, folder := laid_out(args, "summer2winter", None))
    judge, summers = ZebraJudge(model.device), read_all(folder / "source_test")

    def features(pictures):
        with mixed_precision(model.device, training=True):
            return judge.read(pictures).features.float().numpy()

    if not (kept := folder / "real.npz").exists():
        parts = [strided(np.stack(read_all(folder / side)), 300) for side in ("source", "target")]
        np.savez(kept, *map(features, [*parts, summers, read_all(folder / "target_test")]))
    summer, winter, *tests = np.load(kept).values()
    probe = RidgeClassifierCV(np.logspace(0, 5, 11))
    probe.fit(np.concatenate([summer, winter]), np.repeat([0, 1], [len(summer), len(winter)]))
    called = [probe.predict(rows) == 1 for rows in tests]
    print("Called winter, of real summers and winters:", *(f"{c.sum()}/{len(c)}" for c in called))
    for title, outputs in (
        ("ours:", translated(model, summers)),
        ("Reinhard:", simple(model, summers)),
    ):
        turned = probe.predict(features(outputs))[~called[0]] == 1
        share = "{:.1f}% ({:.1f} to {:.1f})".format(rate(turned), *rate_interval(turned))
        print(title, share, nearness(outputs, summers))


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
        methods = "identity", "reinhard", "map"
        scores = (f"{k} {found[k]['psnr']:.1f} dB, {found[k]['ssim']:.2f}" for k in methods)
        doubts = [f"{c.name}={c.figure}/{c.threshold}" for c in model.checks if c.answer != "pass"]
        how = f"steps={model.settings.steps} critic={model.settings.critic[:13]}, {seconds:.0f} s"
        print(f"{name}: {'; '.join(scores)}; {how}; {model.verdict}", *doubts, flush=True)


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
    tasks = {task.__name__: task for task in (lol, underwater, zebras, seasons, kinds, large)}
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
