"""The `paper` graph in a minute: its architectures, picture sizes and code paths, for a few steps.

The data are small made-up files in the real formats, which the stages download from a loopback
server. `python tests/rehearsal.py FOLDER` rehearses params.yaml in a new folder.
"""

import contextlib
import functools
import gzip
import hashlib
import http.server
import os
import struct
import sys
import threading
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import projects
import samples
from PIL import Image
from ruamel.yaml import YAML
from torchvision.datasets import MNIST, CelebA

from unpaired import maps
from unpaired.core.console import reporting
from unpaired.experiments.digits import mnist
from unpaired.experiments.faces import celeba
from unpaired.experiments.words import languages
from unpaired.pipeline import params

MARK = "REHEARSAL: a few steps on made-up data, so these figures mean nothing"
FEW = {"steps": 2, "epochs": 1, "restarts": 1, "couplings": 1, "convex_steps": 2}
FEW |= {"refinements": 1, "attempts": 1, "snapshots": 2, "critic_steps": 1}
FEW_PICTURES = {"steps": 2, "batch_size": 2}
WORDS, DIMENSIONS = 400, 64
# Decoding one face at the paper's size takes a twentieth of a second, so little is drawn.
SMALLER = {
    "unpaired.experiments.trial.SHOWN_IMAGES": 2,
    "unpaired.experiments.trial.FRAMES": 2,
    "unpaired.experiments.faces.celeba.FEWEST_ROWS": 2,
    "unpaired.maps.flow.UNIT_ROWS": 2,
}


def rehearse(source):
    """Run every `paper` stage of the params.yaml in the folder `source`, in the working folder."""
    with contextlib.chdir(source):
        values = shrunk(parameters_at("paper"))
    YAML().dump(values, Path("params.yaml"))
    with stand_ins(values["datasets"].values()):
        return projects.run_here()


def parameters_at(scale):
    return next(one for one in params.read()[1] if one.scale == scale)


def rehearsed(paper):
    """The experiments whose data have stand-ins, so that no stage can reach the network."""
    families = "digits", "faces", "words", "known"
    entries = paper.experiments.items()
    return {name: e for name, e in entries if paper.datasets[e.dataset].family in families}


def shrunk(paper):
    """Every entry, with few steps and rows, one seed, and the first of its parts and sweeps."""
    experiments = rehearsed(paper)
    datasets = {e.dataset: paper.datasets[e.dataset] for e in experiments.values()}
    values = {
        "scale": "paper",
        "groups": [],
        "seed": paper.top.seed,
        "device": paper.top.device,
        "datasets": {name: one.replace(group=None).written() for name, one in datasets.items()},
        "experiments": {name: one.written() for name, one in experiments.items()},
    }
    for dataset in values["datasets"].values():
        for network in {"autoencoder", "judge"} & set(dataset):
            dataset[network] |= FEW_PICTURES
        if dataset["kind"] == "digit_swap":
            dataset |= {"per_class": 4, "autoencoders": 1}
        if dataset["kind"] in ("gaussians", "convex"):
            dataset["rows"] = 200
        if dataset["kind"] == "token_tables":
            dataset["pairs"] = {pair: ["first", "second"] for pair in dataset["pairs"]}
    for name, entry in values["experiments"].items():
        experiment = paper.experiments[name]
        dataset = paper.datasets[experiment.dataset]
        full = maps.method(experiment.method).settings_class.parse(experiment.settings).model_dump()
        most = FEW | (FEW_PICTURES if dataset.family in ("digits", "faces") else {})
        few = {key: most[key] for key in most if key in full and full[key] != 0}
        entry["settings"] = entry.get("settings", {}) | few
        entry["sweep"] = {key: points[:1] for key, points in experiment.sweep.items()}
        entry |= {"seeds": 1, "parts": (experiment.parts or dataset.parts())[:1], "note": MARK}
    return values


@contextlib.contextmanager
def stand_ins(datasets):
    """Make the files, and have every address and checksum point to them."""
    served = Path("served").absolute()
    served.mkdir()
    random = np.random.default_rng(0)
    write_mnist(served, random)
    write_celeba(served, random)
    write_languages(served, {p for d in datasets if d["kind"] == "languages" for p in d["pairs"]})
    for name, rows in zip(("first", "second"), samples.embeddings(WORDS)):
        samples.write_language_model(name, rows, "wordpiece")

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        url = f"http://127.0.0.1:{server.server_port}"
        digits = {name: md5(gzip.decompress((served / name).read_bytes())) for name in mnist.MD5}
        faces = [(name, md5((served / name).read_bytes()), name) for name in celeba.FILES]
        for patch in (
            mock.patch.object(MNIST, "mirrors", [f"{url}/"]),
            mock.patch.object(mnist, "MD5", digits),
            mock.patch.object(CelebA, "file_list", faces),
            mock.patch.object(celeba, "DRIVE", f"{url}/"),
            mock.patch.multiple(languages, VECTORS=url, DICTIONARIES=url),
            mock.patch.dict(os.environ, UNPAIRED_DATA=""),
            *(mock.patch(name, value) for name, value in SMALLER.items()),
        ):
            stack.enter_context(patch)
        yield


def md5(content):
    return hashlib.md5(content).hexdigest()


def write_mnist(folder, random):
    for part, count in (("train", 10), ("t10k", 2)):
        images = random.integers(256, size=(count, 28, 28), dtype=np.uint8)
        labels = np.arange(count, dtype=np.uint8) % 2
        for name, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(
                gzip.compress(header + array.tobytes())
            )


def write_celeba(folder, random):
    """Men, black-haired women and smiling blond women, for training and for the test."""
    kinds = ["1 -1 -1 -1 1", "-1 1 -1 -1 1", "-1 -1 1 1 1"]
    faces = [(part, kind) for part, each in ((0, 8), (2, 2)) for kind in kinds * each]
    attributes, parts = [str(len(faces)), "Male Black_Hair Blond_Hair Smiling Young"], []
    with zipfile.ZipFile(folder / "img_align_celeba.zip", "w") as archive:
        for number, (part, kind) in enumerate(faces, 1):
            name, colours = f"{number:06}.jpg", random.integers(256, size=(4, 4, 3), dtype=np.uint8)
            with archive.open(f"img_align_celeba/{name}", "w") as file:
                Image.fromarray(colours).resize((178, 218)).save(file, "JPEG")
            attributes.append(f"{name} {kind}")
            parts.append(f"{name} {part}")
    (folder / "list_attr_celeba.txt").write_text("\n".join(attributes) + "\n")
    (folder / "list_eval_partition.txt").write_text("\n".join(parts) + "\n")


def write_languages(folder, pairs):
    """English is one cloud, and every other language a turned copy of it."""
    english, other = samples.embeddings(WORDS, DIMENSIONS)
    for language in {language for pair in pairs for language in pair.split("-")}:
        rows = english if language == "en" else other
        samples.write_vectors(folder / f"wiki.{language}.vec", rows, language)
    for pair in pairs:
        source, target = pair.split("-")
        for split, words in zip(languages.SPLITS, np.split(np.arange(WORDS), [-50])):
            lines = [f"{source}{word} {target}{word}\n" for word in words]
            (folder / f"{pair}.{split}.txt").write_text("".join(lines))


if __name__ == "__main__":
    project_folder, (new_folder,) = Path.cwd(), map(Path, sys.argv[1:])
    with reporting():
        new_folder.mkdir()
        with contextlib.chdir(new_folder):
            rehearse(project_folder)
    print(f"The rehearsal's tables and report are in {new_folder}/results/paper.")
