"""Pictures, in a folder or in memory. A model sees each as a square of bytes, or whole."""

import logging
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from unpaired.core.errors import InputError
from unpaired.core.progress import progress
from unpaired.formats import base
from unpaired.formats.arrays import held
from unpaired.formats.base import Format, Journey, Sample, Selection
from unpaired.formats.images import depth, files, finding, pixels
from unpaired.formats.images.files import Facts
from unpaired.formats.images.photo import Photo, WholeJourney
from unpaired.formats.images.pixels import Span
from unpaired.formats.layout import Layout
from unpaired.formats.shards import shards_in

__all__ = ["ImageFolder", "PictureArray", "Pictures", "agree_on_pictures"]

MOST_AT_ONCE = 16
OVERSAMPLING = 4  # A large JPEG is decoded at no less than this many times the model's size.

log = logging.getLogger(__name__)


def agree_on_pictures(first: Layout, second: Layout) -> tuple[Layout, Layout]:
    """The smaller size for both, and colour if either has any. Each keeps its range of values."""
    both = {"size": min(first.size, second.size), "channels": max(first.channels, second.channels)}
    return first.replace(**both), second.replace(**both)


class Pictures(Format):
    """What a folder and an array of pictures share. Each says how to get one picture."""

    holds_pictures = True

    def adopt(self, fitted: Layout) -> Layout:
        if not fitted.size:
            raise InputError(f"{self.name} is {self.noun}, but the model maps rows of numbers.")
        self._count()
        return fitted

    def sample(self, layout: Layout, selection: Selection) -> Sample:
        taken = selection.of(self._count(), layout.size**2 * layout.channels)
        return self._squares(layout, taken)[0]

    def listing(self, layout: Layout, selection: Selection) -> Sample:
        """A sample with empty rows, of pictures that are read one by one. `layout` sizes it."""
        taken = selection.of(self._count(), layout.size**2 * layout.channels)
        return self._sample(np.empty((len(taken), 0), np.uint8), taken)

    @abstractmethod
    def photo(self, row: int, layout: Layout) -> tuple[Photo, Facts]:
        """A picture at its own size and depth."""

    def enlarged(self, journey: Journey, rows: np.ndarray) -> Iterator[Photo]:
        """Some pictures' mapped squares, each at its picture's own size."""
        for start in range(0, len(rows), MOST_AT_ONCE):
            block, found = self._squares(journey.layout, rows[start : start + MOST_AT_ONCE])
            for square, facts in zip(journey.move(block), found):
                image = pixels.enlarged(square, facts.size, None, "uint8")
                yield Photo(np.atleast_3d(np.asarray(image)))

    @abstractmethod
    def _count(self) -> int: ...

    @abstractmethod
    def _picture(self, row: int, layout: Layout, side: int = 0) -> tuple[Image.Image, Span, Facts]:
        """A picture, which may shrink towards `side` pixels, and its values of black and white."""

    def _names(self, taken: np.ndarray) -> list[str]:
        return []

    def _squares(self, layout: Layout, taken: np.ndarray) -> tuple[Sample, list[Facts]]:
        """Only one picture at a time is held at its own size."""
        squares = np.empty((len(taken), layout.size, layout.size, layout.channels), np.uint8)
        side = OVERSAMPLING * layout.size if layout.number_type else 0
        found = []
        for at, row in progress(enumerate(taken), f"Reading {self.name}", len(taken)):
            image, span, facts = self._picture(row, layout, side)
            squares[at] = pixels.square(image, layout.size, layout.channels, span)
            found += [facts] * (len(taken) <= MOST_AT_ONCE)
            del image
        return self._sample(squares, taken), found

    def _sample(self, rows: np.ndarray, taken: np.ndarray) -> Sample:
        names = self._names(taken)

        def place(row: int, column: int) -> str:
            return f"{self.name}, picture {names[row] if names else taken[row]}"

        return Sample(rows, taken, self._count(), place, names)

    def _translated(self, journey: WholeJourney) -> Iterator[tuple[int, Photo, Facts]]:
        """Each row number with its whole translation. The share of clipped pixels is logged."""
        counts = np.zeros(3)
        for row in progress(range(self._count()), f"Mapping {self.name}", self._count()):
            photo, facts = self.photo(row, journey.layout)
            result = journey.translate(photo, facts.number_type)
            counts += np.array([result.clipped(), photo.clipped(), np.prod(photo.size)])
            if journey.into.channels == 1 == journey.layout.channels and not photo.is_grey():
                self.warn("%s: the model was fitted on grey pictures, so colour is lost", self.name)
            yield row, result, replace(facts, number_type=result.values.dtype.name)
            del photo, result
        message = "Clipped pixels: %.2f%% of the outputs' and %.2f%% of the inputs'."
        log.info(message, *(100 * counts[:2] / counts[2]))

    def _mapped(self, journey: Journey) -> Iterator[tuple[int, np.ndarray, Facts]]:
        """Each row number with its mapped square or, if it is to keep its detail, its change."""
        layout, total, larger = journey.layout, self._count(), 0
        side = max(layout.size, journey.into.size)
        step = min(MOST_AT_ONCE, max(1, base.BLOCK_BYTES // (12 * side**2)))
        for start in range(0, total, step):
            block, found = self._squares(layout, np.arange(start, min(total, start + step)))
            after = journey.move(block)
            if journey.reconstruct:
                after = after.astype(np.float32) - journey.reconstruct(block)
            else:
                larger += sum(max(facts.size) > layout.size for facts in found)
            yield from zip(block.taken, after, found)
        if larger:
            self.warn(
                "%d images are larger than the model's %d pixels a side, and lost their finer "
                "detail. --detail keeps it",
                *(larger, layout.size),
            )

    def _finish(
        self, journey: Journey, mapped: tuple[int, np.ndarray, Facts], into: Layout
    ) -> tuple[Image.Image, str]:
        """A mapped picture at its own size, and the type of its values."""
        row, square, facts = mapped
        number_type = depth.output_type(facts.number_type, into)
        if journey.reconstruct is None:
            return pixels.enlarged(square, facts.size, into.span, number_type), number_type
        original, span, _ = self._picture(row, journey.layout)
        image = pixels.with_change(original, square, (span, into.span), number_type)
        if image.mode == "L" and not into.number_type:  # As a model of format 1 gave it.
            image = image.convert("RGB")
        return image, number_type


class ImageFolder(Pictures):
    """The pictures in and below a folder, in the order of their names."""

    noun = "an image folder"

    @classmethod
    def claims(cls, data: Any) -> bool:
        return isinstance(data, Path) and data.is_dir() and not shards_in(data)

    def survey(self) -> Layout:
        return self._survey

    def photo(self, row: int, layout: Layout) -> tuple[Photo, Facts]:
        path = self.data / self._files[row]
        values, alpha, facts = files.read_whole(path, self.warn)
        span = (0.0, 65535.0) if values.dtype == np.uint16 else pixels.BYTE_SPAN
        if values.shape[2] == 1 and values.dtype != np.uint8:
            span = depth.span_for(Image.fromarray(values[..., 0]), layout, path, self.warn)
        return Photo(values, span, alpha), facts

    @cached_property
    def _survey(self) -> Layout:
        """Read every picture, so that a damaged one is found before any training."""
        sides, grey, types, extremes = [], True, set(), []
        for name in progress(self._files, f"Checking {self.name}", len(self._files)):
            # What the squares lose is said when they are read.
            image, facts = files.read(self.data / name, lambda *_: None, side=64 if grey else 1)
            sides.append(min(facts.size))
            grey = grey and pixels.is_grey(image)
            if pixels.is_deep(image):
                types.add(facts.number_type)
                extremes.append(depth.extremes(image, self.data / name))
            del image
        layout = Layout(size=int(np.median(sides)), channels=1 if grey else 3, number_type="uint8")
        if not types or ("float32" in types and len(types) > 1):  # These share no one range.
            return layout
        span = depth.span_of(extremes, self.name, self.warn)
        return layout.replace(span=span, number_type=types.pop() if len(types) == 1 else "int32")

    def rewrite(self, journey: Journey, output: Path | None = None) -> None:
        assert output is not None
        if isinstance(journey, WholeJourney):
            for row, photo, facts in self._translated(journey):
                path = self._place(output, row, facts.number_type)
                files.write_whole(path, photo.values, photo.alpha, facts)
                del photo
            return
        for mapped in progress(self._mapped(journey), f"Mapping {self.name}", self._count()):
            row, _, facts = mapped
            image, number_type = self._finish(journey, mapped, journey.into)
            files.write(self._place(output, row, number_type), image, facts, number_type)
            del image

    def _place(self, output: Path, row: int, number_type: str) -> Path:
        own = self._files[row]
        name = own.with_name(own.name + files.ending_for(own, number_type))
        # A name may be taken by another input, or by its like on a disk that ignores case.
        while (name != own and name in self._taken) or (output / name).exists():
            name = name.with_name(name.name + name.suffix)
        if name != own:
            message = "%s cannot be written under its name, and becomes %s. So may others"
            self.warn(message, own, name)
        return output / name

    @cached_property
    def _taken(self) -> set[Path]:
        return set(self._files)

    @cached_property
    def _files(self) -> list[Path]:
        return finding.find(self.data, self.warn)

    def _count(self) -> int:
        return len(self._files)

    def _names(self, taken: np.ndarray) -> list[str]:
        return [self._files[row].as_posix() for row in taken]

    def _picture(self, row: int, layout: Layout, side: int = 0) -> tuple[Image.Image, Span, Facts]:
        path = self.data / self._files[row]
        image, facts = files.read(path, self.warn, side)
        return image, depth.span_for(image, layout, path, self.warn), facts


class PictureArray(Pictures):
    """An array or a tensor of bytes, of the shape (n, height, width, channels)."""

    noun = "an array of pictures"

    @classmethod
    def claims(cls, data: Any) -> bool:
        return held.are_pictures(data)

    def survey(self) -> Layout:
        self._count()
        return Layout(
            size=min(self.data.shape[1:3]), channels=self.data.shape[3], number_type="uint8"
        )

    def photo(self, row: int, layout: Layout) -> tuple[Photo, Facts]:
        image, _, facts = self._picture(row, layout)
        return Photo(np.atleast_3d(np.asarray(image))), facts

    def rewrite(self, journey: Journey, output: Path | None = None) -> Any:
        if isinstance(journey, WholeJourney):
            results = [photo.values for _, photo, _ in self._translated(journey)]
            return held.like(self.data, np.stack(results), "uint8")
        channels = journey.into.channels
        if journey.reconstruct:
            channels = max(channels, self.data.shape[3])
        result = np.empty((*self.data.shape[:3], channels), np.uint8)
        for mapped in self._mapped(journey):
            image, _ = self._finish(journey, mapped, journey.into.replace(span=None))
            result[mapped[0]] = np.atleast_3d(np.asarray(image))[..., :channels]
        return held.like(self.data, result, "uint8")

    def _count(self) -> int:
        if self.data.shape[3] not in (1, 3) or not all(self.data.shape):
            raise InputError(
                f"{self.name}: pictures of shape {tuple(self.data.shape)}. Give bytes as "
                "(pictures, height, width, channels), with 1 or 3 channels."
            )
        return len(self.data)

    def _picture(self, row: int, layout: Layout, side: int = 0) -> tuple[Image.Image, Span, Facts]:
        (picture,) = next(held.Held(self.data).read([np.array([row])]))
        image = Image.fromarray(picture[..., 0] if picture.shape[2] == 1 else picture)
        return image, pixels.BYTE_SPAN, Facts(image.size, "uint8", None, True, None)
