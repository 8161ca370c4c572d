"""AnnData: an `.h5ad` file, a Zarr store, Cell Ranger's output, or an object in memory."""

from unpaired.formats.annotated.cells import Annotated

__all__ = ["Annotated"]
