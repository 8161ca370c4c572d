"""Tables, on disk or in memory. Columns of measurements are fitted, and the rest pass through."""

from unpaired.formats.tables.table import Table

__all__ = ["Table"]
