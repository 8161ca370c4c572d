"""The digit swap of appendix D. The source has 0 left and 1 right; the target the opposite."""

import numpy as np

from unpaired.core.errors import InputError
from unpaired.experiments.digits.mnist import Digits

SIZE, DIGIT = 64, 32


def by_class(digits: Digits, random: np.random.Generator) -> np.ndarray:
    """Equally many zeros and ones, shuffled and resized: (2, n, 32, 32)."""
    images, labels = digits
    classes = [random.permutation(images[labels == digit]) for digit in (0, 1)]
    count = min(map(len, classes))
    return np.array([_resized(group[:count]) for group in classes])


def split(pool: np.ndarray, per_class: int, *, disjoint: bool) -> tuple[np.ndarray, np.ndarray]:
    """The digits of the two training domains, from the two ends of `pool`."""
    limit = pool.shape[1] // (2 if disjoint else 1)
    if per_class > limit:
        raise InputError(f"per_class is {per_class}, but these digits allow at most {limit}.")
    return pool[:, :per_class], pool[:, -per_class:]


def domain(digits: np.ndarray, *, swapped: bool) -> tuple[np.ndarray, np.ndarray]:
    """Images (n, 64, 64, 1) with zeros and ones in turn, and each one's (digit, is_right)."""
    flat = digits.swapaxes(0, 1).reshape(-1, DIGIT, DIGIT)
    digit = np.arange(len(flat)) % 2
    right = digit ^ swapped
    images = np.zeros((len(flat), SIZE, SIZE, 1), np.uint8)
    top = (SIZE - DIGIT) // 2
    images[:, top : top + DIGIT, :DIGIT, 0] = flat
    images[right == 1] = moved(images[right == 1])
    return images, np.stack([digit, right], axis=1).astype(bool)


def moved(images: np.ndarray) -> np.ndarray:
    """The same digits on the other side: the true answer to Task 2."""
    return np.roll(images, DIGIT, axis=2)


def _resized(images: np.ndarray) -> list[np.ndarray]:
    from torchvision.transforms.v2.functional import resize, to_pil_image

    return [np.asarray(resize(to_pil_image(image), [DIGIT, DIGIT])) for image in images]
