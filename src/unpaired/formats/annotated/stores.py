"""Where an AnnData lies: its elements are read one by one, and a copy gets new ones."""

import io
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.formats import base
from unpaired.formats.annotated import tenx
from unpaired.formats.arrays.blocks import is_sparse

BAND_BYTES = 2**27  # Of the rows that one pass over a CSC matrix gathers.
SPARE_BYTES = 2**20  # For what HDF5 writes beside a result's numbers.


def is_zarr(path: Path | None) -> bool:
    return path is not None and any((path / name).is_file() for name in (".zgroup", "zarr.json"))


class Store:
    """An AnnData object, or a path to one.

    Attributes:
        root: an AnnData object, or an open HDF5 or Zarr group.
        groups: for the key of each matrix, `layers` or `obsm`. X counts as a layer.
    """

    def __init__(self, data: Any) -> None:
        self.data = data
        try:
            self.root = _open(data) if isinstance(data, Path) else data
        except InputError:
            raise
        except (OSError, LookupError, ValueError, EOFError) as error:
            raise InputError(
                f"{data}: cannot be read as AnnData or as Cell Ranger's counts ({error}). "
                "Save it again with write_h5ad, or get it again."
            ) from None
        # From anndata 0.14, the layers list X under None.
        self.groups = {key: name for name in ("layers", "obsm") for key in self.node(name) if key}
        if not isinstance(self.node("X"), dict):
            self.groups["X"] = "layers"
        self._matrices: dict[str, Any] = {}

    def node(self, name: str) -> Any:
        """A top-level element such as `X` or `obsm`, unread. One that is absent is empty."""
        found = self.root.get(name) if _is_stored(self.root) else getattr(self.root, name)
        return {} if found is None or getattr(found, "shape", ()) is None else found

    def matrix(self, key: str) -> Any:
        """A DataFrame, or else something whose rows can be sliced without reading the others."""
        from anndata.io import sparse_dataset

        if key not in self._matrices:
            node = self.node("X") if key == "X" else self.node(self.groups[key])[key]
            if _is_stored(node) and not hasattr(node, "dtype"):
                node = load(node) if "_index" in node.attrs else sparse_dataset(node)
            if not hasattr(node, "iloc") and getattr(node, "format", None) == "csc":
                node = node.tocsr() if is_sparse(node) else ByColumns(node)
            self._matrices[key] = node
        return self._matrices[key]

    @contextmanager
    def copy(self, output: Path | None, room: int) -> Iterator[Any]:
        """Copy the store to `output`, or in memory, and yield its root to add `room` bytes to."""
        import h5py
        import zarr
        from anndata.io import write_elem

        if output is None:
            yield self.root.to_memory(copy=True)
        elif output.suffix.lower() != (suffix := ".zarr" if is_zarr(self.data) else ".h5ad"):
            raise InputError(f"{output.name}: the output is AnnData, so end it in {suffix}.")
        elif suffix == ".zarr":
            for folder, _, names in os.walk(self.data, followlinks=True):
                (twin := output / Path(folder).relative_to(self.data)).mkdir()
                for name in names:  # Not copytree, which keeps write protection and hides errno.
                    shutil.copyfile(Path(folder, name), twin / name)
            yield zarr.open_group(output, mode="r+", use_consolidated=False)
            with warnings.catch_warnings(action="ignore"):  # That Zarr 3 has no standard for it.
                zarr.consolidate_metadata(output)
        else:
            if tenx.find(self.data):  # Through memory, where no write fails.
                with h5py.File(content := io.BytesIO(), "w") as file:
                    write_elem(file, "/", self.root)
                output.write_bytes(content.getbuffer())
            else:
                shutil.copyfile(self.data, output)
            # Before anndata 0.7, obsm was one table, which takes no new key.
            old = {} if _is_stored(self.root) else dict(self.root.obsm)
            _reserve(output, room + sum(array.nbytes for array in old.values()) + SPARE_BYTES)
            with h5py.File(output, "r+") as file:
                if old:
                    write_elem(file, "obsm", old)
                yield file


class ByColumns:
    """Rows of a CSC matrix on disk. Each pass over its columns keeps one band of rows."""

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.shape, self.dtype = dataset, dataset.shape, dataset.dtype
        starts = dataset.group["indptr"][:].astype(np.int64) * (self.dtype.itemsize + 4)  # Bytes.
        cuts = np.flatnonzero(np.diff(starts[:-1] // base.BLOCK_BYTES)) + 1
        self.strips = list(pairwise([0, *cuts.tolist(), self.shape[1]]))
        self.height = int(self.shape[0] * BAND_BYTES / max(1, starts[-1]))
        self.start = self.stop = 0

    def __getitem__(self, rows: slice) -> Any:
        from scipy.sparse import hstack

        if rows.start < self.start or rows.stop > self.stop:
            self.start, self.stop = rows.start, max(rows.stop, rows.start + self.height)
            self.band: Any = None  # Freed before the next one is gathered.
            strips = (self.dataset[:, first:last] for first, last in self.strips)
            self.band = hstack([strip[self.start : self.stop] for strip in strips]).tocsr()
        return self.band[rows.start - self.start : rows.stop - self.start]


def load(node: Any) -> Any:
    """An element, whole."""
    from anndata.io import read_elem

    return read_elem(node) if _is_stored(node) else node


def put(root: Any, group: str, key: str, value: Any) -> None:
    """Set `root[group][key]`, in an AnnData object or in a group that is open for writing."""
    from anndata.io import write_elem

    if _is_stored(root):
        write_elem(_mapping(root, group), key, value)
    else:
        getattr(root, group)[key] = value


def put_column(root: Any, name: str, column: np.ndarray) -> None:
    """Set a column of `obs`, unless that is the closed table of a file from before anndata 0.7."""
    from anndata.io import write_elem

    if not _is_stored(root):
        root.obs[name] = column
    elif not hasattr(obs := root["obs"], "dtype"):
        write_elem(obs, name, column)
        obs.attrs["column-order"] = list(dict.fromkeys([*obs.attrs["column-order"], name]))


def create(root: Any, group: str, key: str, shape: tuple[int, ...], dtype: np.dtype) -> Any:
    """An array at `root[group][key]`, to be filled a block of rows at a time."""
    if not _is_stored(root):
        put(root, group, key, array := np.empty(shape, dtype))
        return array
    if hasattr(parent := _mapping(root, group), "create_array"):
        chunks = min(shape[0], max(1, base.BLOCK_BYTES // (8 * shape[1]))), shape[1]
        array = parent.create_array(key, shape=shape, dtype=dtype, chunks=chunks)
    else:
        array = parent.create_dataset(key, shape, dtype)
    array.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
    return array


def _reserve(path: Path, size: int) -> None:
    """Fail now if a file cannot grow, since HDF5 crashes after a failed write.

    HDF5 writes into this room, and cuts off the rest when it closes the file.
    """
    with path.open("ab") as file:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), file.tell(), size)
        else:
            file.write(bytes(size))


def _mapping(root: Any, name: str) -> Any:
    group = root.require_group(name)
    group.attrs.update({"encoding-type": "dict", "encoding-version": "0.1.0"})
    return group


def _open(path: Path) -> Any:
    import anndata
    import h5py
    import zarr

    if tenx.find(path):
        return tenx.read(path)
    root = zarr.open_group(path, mode="r") if path.is_dir() else h5py.File(path)
    if isinstance(root["obs"], h5py.Dataset):  # Before 0.7, an element cannot be read by itself.
        return anndata.read_h5ad(path, backed="r")
    return root


def _is_stored(node: Any) -> bool:
    return type(node).__module__.startswith(("h5py", "zarr"))
