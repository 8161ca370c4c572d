"""Limits on inputs, set above what users bring so that a wrong file is refused quickly."""

from typing import Literal

Size = Literal[16, 32, 64, 128, 256]  # Of the pictures that an autoencoder takes.

FEWEST_ROWS = 8
MOST_DIMENSIONS = 100_000
MOST_ALIGNED_DIMENSIONS = 16_384
BOUNDED_ALIGNMENT = 4096  # Dimensions a side within 2 GB, or any with that product.
LONGEST_LINE = 4_000_000  # Bytes.
MOST_PIXELS = 150_000_000
MOST_PAIRS = 500_000  # Lines that are read of a file of pairs.
MOST_CLASSES = 1000
MOST_DOMAINS = 500
MOST_PAIR_BYTES = 2**25
LONGEST_ROW = 16_000_000  # Characters in a line of a table, or bytes in a row of Parquet.
MOST_COLUMNS = 500_000  # Of a table, fitted or not.
MOST_WORKBOOK_TEXT = 200_000_000  # Bytes. A workbook's text and styles are held in memory.
