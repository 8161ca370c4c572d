"""The runs of `verdicts.py`: fits whose truth is known, on data that set none of the thresholds."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg
from photograph_kinds import KINDS
from PIL import Image
from sklearn import datasets

from unpaired.experiments.faces import files as celeba
from unpaired.experiments.words import tokens
from unpaired.formats import vectors


@dataclass
class Task:
    """Two inputs, and test samples with their true images; `truth` is None if there is no map.

    With many domains, `route` says between which the test samples go.
    """

    source: object
    target: object
    test: np.ndarray
    truth: np.ndarray | None
    aligned: bool = False
    route: dict = field(default_factory=dict)


@dataclass
class Run:
    """`judged_on` makes another task on which the fitted model is evaluated and scored."""

    name: str
    kind: str
    real: bool
    make: Callable[[], Task]
    options: dict = field(default_factory=dict)
    judged_on: Callable[[], Task] | None = None


class Runs:
    def __init__(self, data, scratch, seed):
        self.data, self.scratch, self.seed = data, scratch, seed

    def random(self, salt=0):
        return np.random.default_rng([self.seed, salt])

    def __iter__(self):
        yield from self.measurements()
        yield from self.unequal_groups()
        yield from self.little_evidence()
        yield from self.made_up_maps()
        yield from self.made_up_embeddings()
        yield from self.token_tables()
        yield from self.pictures()
        yield from self.photographs()

    # Real rows, and a planted map that is the gradient of a convex function.

    @functools.cache  # noqa: B019
    def real_rows(self, name):
        if name == "tumours":
            return datasets.load_breast_cancer(as_frame=True).data.iloc[:, :10]
        if name == "colours":
            pixels = datasets.load_sample_image("china.jpg").reshape(-1, 3)
            return pd.DataFrame(self.random().permutation(pixels)[:4000] / 255, columns=[*"rgb"])
        if name == "face components":
            names = [f"{number:06}.jpg" for number in range(9001, 11_501)]
            rows = celeba.read_faces(self.data / "celeba", names, 16, 148).reshape(2500, -1) / 255
        elif name == "pen digits":
            rows = datasets.load_digits().data
        else:
            surf = np.load(self.data / "office-caltech/surf.npz")
            rows = np.sqrt(np.concatenate([surf[f"{domain}_X"] for domain in "CAWD"]))
        rows = rows - rows.mean(0)
        return pd.DataFrame(rows @ np.linalg.svd(rows, full_matrices=False).Vh[:12].T)

    def planted(self, name, ending, spoil=None):
        frame, random = self.real_rows(name), self.random()
        rows = random.permutation(frame.to_numpy(float))
        centre, spread = rows.mean(0), rows.std(0)
        gains, bends = random.uniform(0.4, 1.2, (2, rows.shape[1]))

        def true_map(x):
            z = (x - centre) / spread
            return centre + spread * (gains * z + bends * np.logaddexp(0, 2 * z) + 1)

        source, other, test = np.split(rows, [9 * len(rows) // 20, 18 * len(rows) // 20])
        target = true_map(other)
        if spoil:
            source, target = spoil(source.copy(), target.copy(), random)
        names = [str(column) for column in frame.columns]
        paths = [
            self.write(side, rows, ending, names) for side, rows in zip("ab", (source, target))
        ]
        return Task(*paths, test, true_map(test))

    def measurements(self):
        endings = {"face components": "csv", "tumours": "csv", "colours": "parquet"}
        endings |= {"pen digits": "npy", "office photos": "npy"}
        for name, ending in endings.items():
            kind = "array" if ending == "npy" else "table"
            make = functools.partial(self.planted, name, ending)
            scaled = {"standardise": True} if name == "tumours" else {}
            for label, options in {
                "default": {},
                "matching": {"method": "matching", "steps": 1500, "couplings": 5, **scaled},
                "mean_shift": {"method": "mean_shift"},
                "40 steps": {"method": "matching", "steps": 40, "couplings": 1},
            }.items():
                yield Run(f"{name}, {label}", kind, True, make, options)
            for label, spoil in {"one cell of -9999": _one_cell, "sorted": _sorted}.items():
                yield Run(f"{name}, {label}", kind, True, functools.partial(make, spoil), scaled)
        make = functools.partial(self.planted, "tumours", "csv")
        options = {"method": "matching", "steps": 1000, "couplings": 3}
        yield Run("tumours, matching in unlike units", "table", True, make, options)
        for name in ("face components", "colours"):
            make = functools.partial(self.planted, name, "csv", _many_cells)
            yield Run(f"{name}, 4% of a column -9999", "table", True, make)
            make = functools.partial(self.planted, name, "csv", _copies)
            yield Run(f"{name}, 6 rows repeated", "table", True, make)

    # Real rows whose classes differ in size between the sides, and a planted shift.

    def resampled(self, name, source_shares, target_shares, *, labelled=False, stray=False):
        """Each side keeps these shares of the first classes' rows, and all of the others."""
        load = {"pen digits": datasets.load_digits, "tumours": datasets.load_breast_cancer}[name]
        frame, classes, random = self.real_rows(name), load().target, self.random(2)
        shift, parts = frame.std() * random.normal(0, 0.5, frame.shape[1]), []
        part = random.permutation(len(frame)) * 9 // len(frame) // 4
        for number, shares in enumerate((source_shares, target_shares, source_shares)):
            chances = np.array([*shares, *[1] * 10])[classes]
            parts.append((part == number) & (random.random(len(frame)) < chances))
        source, target, test = frame[parts[0]].copy(), frame[parts[1]] + shift, frame[parts[2]]
        if target_shares:  # The classes that a wrong map would move are those that count.
            test = test[classes[test.index] < len(target_shares)]
        if stray:
            source.iloc[0] += 12 * frame.std()
        if labelled:
            source, target = (own.assign(kind=classes[own.index]) for own in (source, target))
        return Task(source, target, test.to_numpy(), (test + shift).to_numpy())

    def two_types(self):
        random = self.random(3)
        x, y, test = (
            random.normal(size=(600, 10)) + 8 * np.outer(random.random(600) < share, np.eye(10)[0])
            for share in (0.9, 0.1, 0.5)
        )
        return Task(x, y + 0.5, test, test + 0.5)

    def unequal_groups(self):
        digits = functools.partial(self.resampled, "pen digits")
        for name, real, make in (
            ("digits, two missing", True, functools.partial(digits, [], [0, 0])),
            ("digits, each side lacks one", True, functools.partial(digits, [0], [1, 0])),
            ("digits, five scarce", True, functools.partial(digits, [], [0.2] * 5)),
            ("digits, one stray row", True, functools.partial(digits, [], [], stray=True)),
            ("two types at 90/10 and 10/90", False, self.two_types),
        ):
            for label, options in {
                "default": {},
                "potential": {"method": "potential"},
                "mean_shift": {"method": "mean_shift"},
                "unbalanced potential": {"method": "potential", "unbalanced": True},
            }.items():
                yield Run(f"groups: {name}, {label}", "table", real, make, options)
        make = functools.partial(self.resampled, "tumours", [0.5, 1], [1, 0.5], labelled=True)
        for label, options in {"keep": {"keep": "kind"}, "labels": {"labels": "kind"}}.items():
            yield Run(f"groups: patients, {label}", "table", True, make, options)

    # Made-up rows that differ by a shift, or not at all.

    def noise(self, rows, columns, domains=2):
        *sides, test = self.random(4).normal(size=(domains + 1, rows, columns))
        if domains == 2:
            return Task(sides[0], sides[1] + 0.5, test, test + 0.5)
        return Task(dict(enumerate(sides)), None, test, test, route={"source": "0", "to": "1"})

    def little_evidence(self):
        for rows, columns in ((120, 60), (200, 20), (150, 1000)):
            make, name = functools.partial(self.noise, rows, columns), f"noise: {rows} × {columns}"
            yield Run(f"{name}, default", "array", False, make)
            for method in ("potential", "linear"):
                yield Run(f"{name}, {method}", "array", False, make, {"method": method})
        yield Run("noise: 100 domains", "array", False, functools.partial(self.noise, 150, 5, 100))

    # Made-up rows in shared coordinates.

    def benchmark64(self):
        arrays = np.load(self.data / "w2-benchmark/d64.npz")
        return Task(
            *(arrays[n].astype("f4") for n in ("source", "target", "test_source", "test_target"))
        )

    def family(self, name, fresh=False):
        random = self.random(1)
        dimensions = {"heavy tails": 6, "box": 3, "stairs": 3, "skewed": 10}[name]
        mixing = random.normal(size=(dimensions, dimensions)) / dimensions**0.5
        draw, true_map = {
            "heavy tails": (
                lambda n: random.standard_t(6, (n, 6)),
                lambda x: np.arcsinh(3 * x) + 50,
            ),
            "box": (lambda n: random.uniform(-1, 1, (n, 3)), lambda x: x**3 * [1, 1e3, 1e-3]),
            "stairs": (
                lambda n: random.uniform(-4.5, 4.5, (n, 3)),
                lambda x: x + 0.4 * np.sin(2 * x),
            ),
            "skewed": (
                lambda n: random.gamma(3, size=(n, 10)),
                lambda x: x @ (mixing @ mixing.T + 0.3 * np.eye(10)) + np.tanh(x - 3),
            ),
        }[name]
        test = draw(2000)
        if fresh:
            return Task(test[:700], true_map(test[700:1400]), test, true_map(test))
        return Task(draw(1200), true_map(draw(1200)), test, true_map(test))

    def made_up_maps(self):
        flow = {"method": "flow", "steps": 400, "layers": 5, "width": 48, "learning_rate": 0.01}
        for name in ("heavy tails", "box", "stairs", "skewed"):
            make = functools.partial(self.family, name)
            yield Run(f"{name}, default", "array", False, make)
            fresh = functools.partial(make, fresh=True)
            yield Run(f"{name}, on fresh rows", "array", False, make, {}, fresh)
            for label, options in {
                "matching": {"method": "matching", "steps": 1500, "couplings": 5},
                "mean_shift": {"method": "mean_shift"},
                "cyclegan": {"method": "cyclegan", "steps": 400, "gain": 0.5, "width": 48},
                "flow": flow,
            }.items():
                yield Run(f"{name}, {label}", "array", False, make, options)
        make = functools.partial(self.family, "stairs")
        options = {"method": "matching", "inverse": "explicit", "layers": 2, "noise": 0.05}
        yield Run("stairs, explicit inverse", "array", False, make, options | {"couplings": 3})
        for label, options in {"default": {}, "linear": {"method": "linear"}, "flow": flow}.items():
            yield Run(f"64-D benchmark, {label}", "array", False, self.benchmark64, options)

    # Made-up embeddings: topics with their own shapes, seen by two models.

    def topics(self, dimensions, *, same_items=True, spoil=None, other=False, turn=0.0):
        random = self.random(dimensions)

        def cloud():
            centres = random.laplace(size=(40, dimensions)) * np.geomspace(1.5, 0.5, dimensions)
            shapes = random.normal(size=(40, 3, dimensions)) / 3
            members = random.choice(40, 3000, p=random.dirichlet(np.full(40, 2)))
            within = np.einsum("nk,nkd->nd", random.normal(size=(3000, 3)), shapes[members])
            return centres[members] + within + 0.3 * random.normal(size=(3000, dimensions))

        x, rotation = cloud(), np.linalg.qr(random.normal(size=(dimensions,) * 2)).Q
        y = 4 * ((cloud() if other else x) + 0.05 * random.normal(size=x.shape)) @ rotation
        y = _turned(y, turn, random)
        source, target = x[:1000], random.permutation(y[:1000]) if same_items else y[1000:2000]
        if spoil:
            source, target = spoil(source, target, random)
        return Task(source, target, x[2000:], None if other else y[2000:], aligned=True)

    def made_up_embeddings(self):
        few = {"method": "procrustes", "attempts": 2}
        for d in (12, 24, 48):
            make = functools.partial(self.topics, d)
            for label, maker, options, judged in (
                ("default", make, {}, None),
                ("int8", functools.partial(make, spoil=_int8), {}, None),
                ("a third are copies", functools.partial(make, spoil=_a_third), {}, None),
                ("other items", functools.partial(make, same_items=False), {"attempts": 4}, None),
                ("random start", make, few | {"starts": ["random"], "attempts": 1}, None),
                ("unrelated", functools.partial(make, other=True), few, None),
                ("potential", make, {"method": "potential", "steps": 100}, None),
                ("on a rotated target", make, {}, functools.partial(make, turn=1.0)),
            ):
                yield Run(f"topics in {d}-D, {label}", "array", False, maker, options, judged)

    # Real embeddings: the token tables of language models.

    def models(self, first, second, ending, rows=slice(5000), turn=0.0, spoil=None):
        a, b = _table(first), _table(second)
        places = {word: row for row, word in enumerate(b.words)}
        shared = [(i, places[w]) for i, w in enumerate(a.words[:9000]) if w in places]
        i, j = self.random().permutation(shared)[:1000].T
        turned = _turned(b.rows, turn, self.random())
        sides = a.rows[rows], turned[rows]
        sides = spoil(*sides, self.random()) if spoil else sides
        paths = [self.write(side, r, ending) for side, r in zip("ab", sides)]
        return Task(*paths, a.rows[i], turned[j], aligned=True)

    def unrelated_words(self):
        pixels = np.sqrt(np.load(self.data / "office-caltech/surf.npz")["C_X"].astype("f4"))
        rows = _table("google-t5/t5-small").rows[:1123]
        return Task(pixels, rows, pixels, None, aligned=True)

    def token_tables(self):
        roberta, t5 = "FacebookAI/roberta-base", "google-t5/t5-small"
        distil = "distilbert/distilbert-base-uncased"
        mini = "sentence-transformers/all-MiniLM-L6-v2"
        once = {"method": "procrustes", "attempts": 1}
        for first, second, ending in (
            (roberta, distil, "vec"),
            (t5, "google/flan-t5-small", "npy"),
            ("sentence-transformers/all-mpnet-base-v2", roberta, "vec"),
            (mini, distil, "parquet"),
        ):
            name = f"{Path(first).name} to {Path(second).name}"
            kind = {"vec": "words", "npy": "array", "parquet": "table"}[ending]
            make = functools.partial(self.models, first, second, ending)
            short = once | {"starts": ["random"], "epochs": 3}
            for label, options, judged in (
                ("two attempts", {"attempts": 2}, None),
                ("on fresh rows", {"attempts": 2}, functools.partial(make, slice(5000, 6500))),
                ("on a rotated target", {"attempts": 2}, functools.partial(make, turn=1.6)),
                ("random start", short, None),
            ):
                yield Run(f"{name}, {label}", kind, True, make, options, judged)
        make = functools.partial(self.models, roberta, distil, "npy", slice(3000))
        yield Run("roberta-base to distilbert, linear", "array", True, make, {"method": "linear"})
        for label, spoil in (("int8", _int8), ("a third are copies", _a_third)):
            maker = functools.partial(make, spoil=spoil)
            yield Run(f"roberta-base to distilbert, {label}", "array", True, maker)
        yield Run("office photos to t5-small", "array", True, self.unrelated_words, once)

    # Real pictures, and a planted change of colour.

    def faces(self):
        names = [f"{number:06}.jpg" for number in self.random().permutation(9000)[:1400] + 1]
        faces = celeba.read_faces(self.data / "celeba", names, 16, 148)
        tinted = (faces * [0.5, 0.7, 0.5] + [0, 20, 120]).astype(np.uint8)
        for name, pictures in (("plain", faces[:600]), ("tinted", tinted[600:1200])):
            (self.scratch / name).mkdir(exist_ok=True)
            for number, picture in enumerate(pictures):
                Image.fromarray(picture).save(self.scratch / name / f"{number}.png")
        return Task(self.scratch / "plain", self.scratch / "tinted", faces[1200:], tinted[1200:])

    def pictures(self):
        for label, options in {
            "default": {},
            "potential": {"method": "potential"},
            "linear": {"method": "linear"},
            "10 steps": {"steps": 10, "couplings": 1, "autoencoder": {"steps": 300}},
            "short autoencoder": {"autoencoder": {"steps": 10}, "method": "linear"},
            "short cyclegan": {
                "method": "cyclegan",
                "steps": 30,
                "gain": 1.5,
                "autoencoder": {"steps": 300},
            },
        }.items():
            yield Run(f"faces, {label}", "images", True, self.faces, options)

    def changed(self, kind):
        """Uncropped faces, as photographs, before and after the source's change of that kind."""
        random = self.random(5)
        names = [f"{number:06}.jpg" for number in random.permutation(9000)[:220] + 1]
        plain = celeba.read_faces(self.data / "celeba", names, 64, 178)
        changed = np.stack([KINDS[kind][0](picture / 255, random) for picture in plain])
        changed = (255 * changed.clip(0, 1)).round().astype(np.uint8)
        return Task(changed[:100], plain[100:200], changed[200:], plain[200:])

    def photographs(self):
        for kind in ("same", "cast", "haze", "noise"):
            for steps in (2, 150):
                options = {"method": "pixels", "steps": steps, "critic": "none"}
                make = functools.partial(self.changed, kind)
                yield Run(f"photographs: {kind}, {steps} steps", "images", True, make, options)

    def write(self, side, rows, ending, names=None):
        path = self.scratch / f"{side}.{ending}"
        if ending == "npy":
            np.save(path, rows)
        elif ending == "vec":
            vectors.write(path, [vectors.Vectors([f"w{i}" for i in range(len(rows))], rows)])
        else:
            frame = pd.DataFrame(rows, columns=names) if names else pd.DataFrame({"v": list(rows)})
            getattr(frame, f"to_{ending}")(path, index=False)
        return path


_table = functools.cache(tokens.read)


def _turned(rows, angle, random):
    if not angle:
        return rows
    swirl = random.normal(size=(rows.shape[1],) * 2) / (2 * rows.shape[1]) ** 0.5
    return (rows @ scipy.linalg.expm(angle * (swirl - swirl.T))).astype(rows.dtype)


def _one_cell(source, target, random):
    target[random.integers(len(target)), 1] = -9999
    return source, target


def _many_cells(source, target, random):
    target[random.random(len(target)) < 0.04, 1] = -9999
    return source, target


def _sorted(source, target, random):
    return source[source[:, 0].argsort()], target[target[:, 1].argsort()]


def _copies(source, target, random):
    return source[random.integers(6, size=600)], target[random.integers(6, size=600)]


def _int8(source, target, random):
    return [
        (rows * 127 / np.quantile(abs(rows), 0.999)).clip(-127, 127).round().astype("i1")
        for rows in (source, target)
    ]


def _a_third(source, target, random):
    return [
        np.insert(rows, np.arange(0, len(rows), 2), rows[5], axis=0) for rows in (source, target)
    ]
