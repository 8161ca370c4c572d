"""Time and memory on large made-up inputs. Needs about 9 GB of disk in the folder given."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import UNPAIRED, measure

from unpaired.formats import arrays

READERS = {
    "unpaired": "from unpaired.formats.vectors import read; import pathlib; read(pathlib.Path({!r}))",
    "gensim": "from gensim.models import KeyedVectors as K; K.load_word2vec_format({!r})",
}
CSLS = """
import torch, unpaired
from unpaired.evaluation.retrieval import Retrieval
torch.manual_seed(0)
x, y = torch.randn(200_000, 300), torch.randn(200_000, 300)
model = unpaired.Procrustes(attempts=1, epochs=1, device="cpu").fit(x[:1000], y[:1000])
Retrieval.through(model, x, y).best(range(1500), 10)
"""


def reading(folder):
    random, path = np.random.default_rng(0), folder / "words.vec"
    numbers = np.array([f"{value:.5g}" for value in random.normal(0, 0.3, 100_000)], object)
    with path.open("w") as file:
        file.write("200000 300\n")
        for i in range(200_000):
            file.write(f"word{i} {' '.join(random.choice(numbers, 300))} \n")
    for name, code in READERS.items():
        print(
            f"reading 200,000 × 300, {name}:", measure(sys.executable, "-c", code.format(str(path)))
        )


def csls(folder):
    print("CSLS, 1,500 queries over 200,000 × 300:", measure(sys.executable, "-c", CSLS))


def write_array(path, rows, columns, shift):
    random = np.random.default_rng(shift)
    counts = np.diff([*range(0, rows, 100_000), rows])
    arrays.write(path, (random.standard_normal((n, columns), "f4") + shift for n in counts), rows)


def streaming(folder):
    source, target, model = folder / "a.npy", folder / "b.npy", folder / "model"
    write_array(source, 2**24, 64, 0)
    write_array(target, 100_000, 64, 1)
    small = "--set", "steps=50", "--set", "width=8"  # The file is measured here, not the network.
    print("fit, 4 GiB source:", measure(*UNPAIRED, "fit", source, target, "-o", model, *small))
    print("apply, 4 GiB:", measure(*UNPAIRED, "apply", model, source, "-o", folder / "out.npy"))


def scaling(folder):
    for rows in (2000, 20_000):
        for shift, name in enumerate(("a.npy", "b.npy")):
            write_array(folder / name, rows, 16, shift)
        usage = measure(
            *UNPAIRED, "fit", folder / "a.npy", folder / "b.npy", "-o", folder / "model"
        )
        print(f"fit, {rows} × 16:", usage)


def main():
    cases = {case.__name__: case for case in (reading, csls, streaming, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    args = parser.parse_args()
    for name in args.cases:
        with tempfile.TemporaryDirectory(dir=args.folder) as folder:
            cases[name](Path(folder))


if __name__ == "__main__":
    main()
