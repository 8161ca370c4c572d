"""The kinds of `photographs.py`: changes planted in real photographs, so the truth is known."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

LUMA = np.array([0.299, 0.587, 0.114])


def plain(x, random):
    return x


def cast(x, random):
    return x ** np.array([0.8, 1.0, 1.2]) * [1.0, 0.85, 0.6]


def dusk(x, random):
    return (0.5 * x + 0.5 * (x @ LUMA)[..., None]) ** 1.5 * [0.5, 0.42, 0.6]


def haze(x, random):
    """Thicker towards the top, and in some pictures."""
    clear = np.linspace(0.35, 0.7, len(x))[:, None, None] * random.uniform(0.8, 1.2)
    return clear * x + (1 - clear) * np.array([0.8, 0.83, 0.88])


def exposure(x, random):
    return x * np.exp(random.normal(-1, 0.5))


def water(x, random):
    """Red fades first, at a depth and into a colour that differ from picture to picture."""
    clear = np.exp(-random.uniform(0.3, 1.6) * np.array([1.5, 0.5, 0.7]))
    return clear * x + (1 - clear) * random.uniform([0.08, 0.35, 0.3], [0.08, 0.65, 0.65])


def noise(x, random):
    return x + random.normal(0, 0.08, x.shape)


def blur(x, random):
    return gaussian_filter(x, (1, 1, 0))


def grey(x, random):
    return x @ LUMA


def dim_grey(x, random):
    return noise(grey(x, random), random) * 0.3


# The source's change, the target's, the pictures a side, and the type of their values.
KINDS = {
    "cast": (cast, plain, 100, "u1"),
    "cast-few": (cast, plain, 10, "u1"),
    "dusk": (plain, dusk, 100, "u1"),
    "haze": (haze, plain, 100, "u1"),
    "exposure": (exposure, plain, 100, "u1"),
    "water": (water, plain, 100, "u1"),
    "noise": (noise, plain, 100, "u1"),
    "grey-16-bit": (dim_grey, grey, 40, "u2"),
    "blur": (blur, plain, 100, "u1"),
    "same": (plain, plain, 40, "u1"),
}


def write_kind(name, root, folder, seed):
    """The two sides show different scenes, and the 20 test pairs others again."""
    *changes, count, number_type = KINDS[name]
    random = np.random.default_rng(seed)
    paths = random.permutation(sorted((root / "trainA").iterdir()))
    tests, *scenes = np.split(paths[: 20 + 2 * count], [20, 20 + count])
    for side, change, own in zip(("source", "target"), changes, scenes):
        for part, chosen in ((side, own), (f"{side}_test", tests)):
            (folder / part).mkdir(parents=True)
            for path in chosen:
                changed = change(np.asarray(Image.open(path).convert("RGB")) / 255, random)
                values = (changed.clip(0, 1) * np.iinfo(number_type).max).round()
                picture = Image.fromarray(values.astype(number_type))
                picture.save(folder / part / f"{path.stem}.png", compress_level=1)
