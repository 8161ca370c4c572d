"""Files that hold several arrays, each under a name."""

from pathlib import Path
from typing import Any

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.formats.arrays import writing
from unpaired.formats.arrays.array import Array, is_usable
from unpaired.formats.arrays.stored import SUFFIXES
from unpaired.formats.arrays.writing import Arriving
from unpaired.formats.columns import Column
from unpaired.formats.layout import Layout


class NamedArrays(Array):
    """A `.npz` or `.safetensors` file, of whose arrays one is mapped and the others are kept."""

    options = ("use", *Array.options)

    @classmethod
    def claims(cls, data: Any) -> bool:
        return isinstance(data, Path) and data.suffix.lower() in SUFFIXES[1:] and data.is_file()

    def column_names(self) -> list[str]:
        return [name for name, array in self._arrays.items() if array.shape[1:] in ((), (1,))]

    def column(self, name: str) -> Column:
        array = self._arrays[name]
        if array.data.dtype.hasobject:
            raise InputError(
                f"{self.name}: {name!r} holds Python objects, which are never loaded. Save it "
                "with .astype(str)."
            )
        return Column.of(array.data.reshape(array.shape[:1] or (1,))[:].tolist())

    def _choose(self, fitted: Layout | None) -> Layout:
        part = self._named(fitted) or self._only_one()
        passed = {name: "another array" for name in self._arrays if name != part}
        return Layout(part=part, passed=passed)

    def _named(self, fitted: Layout | None) -> str | None:
        """The array that `--use` or the model names. A model's name may be another file's."""
        use = self.reading.use
        if len(use) == 1 and use[0] in self._arrays:
            return use[0]
        if fitted and (not use or set(use) <= {fitted.part, *fitted.columns}):
            return fitted.part if fitted.part in self._arrays else None
        if len(use) > 1:
            raise InputError(
                f"{self.name}: --use names {len(use)} arrays, but one is fitted. Give --use once "
                "for each input where they differ."
            )
        if use:
            raise InputError(f"{self.name}: --use: {unknown('array', use[0], self._arrays)}.")
        return None

    def _only_one(self) -> str:
        if {"format", "shape", "data"} <= set(self._arrays):
            raise InputError(
                f"{self.name}: holds a sparse matrix. In Python, give what scipy.sparse.load_npz "
                "returns; or save it dense, with numpy.save."
            )
        shapes = {name: array.shape for name, array in self._arrays.items() if is_usable(array)}
        names = [name for name, shape in shapes.items() if len(shape) == 2] or list(shapes)
        if len(self._arrays) == 1 or len(names) == 1:
            return next(iter(names or self._arrays))
        if not names:
            raise InputError(
                f"{self.name}: holds no array of numbers. Save one as (rows, columns)."
            )
        listed = ", ".join(f"{name} {shapes[name]}" for name in names[:30])
        raise InputError(
            f"{self.name}: holds {len(names)} arrays: {listed}{', ...' * (len(names) > 30)}. "
            "Pick one with --use NAME."
        )

    def _save(self, output: Path, array: Arriving, layout: Layout) -> None:
        alike = output.suffix.lower() == self.data.suffix.lower()
        if layout.passed and not alike:
            message = "%s holds the mapped array alone. End it in %s to keep the others"
            self.warn(message, output.name, self.data.suffix)
        writing.save(output, array, layout.part or "array", self.path if alike else None)
