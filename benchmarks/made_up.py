"""Large inputs of every format, filled with random numbers and written a block at a time."""

import gzip
import itertools
import json
import struct
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from PIL import Image


def blocks(rows, width, seed=0):
    random, step = np.random.default_rng(seed), max(1, 2**21 // width)
    for start in range(0, rows, step):
        yield random.standard_normal((min(step, rows - start), width), "f4") + np.float32(seed)


def _numbers(file, rows, width, seed=0):
    for block in blocks(rows, width, seed):
        file.write(block.tobytes())


def _npy(file, rows, width, seed=0):
    header = {"descr": "<f4", "fortran_order": False, "shape": (rows, width)}
    np.lib.format.write_array_header_1_0(file, header)
    _numbers(file, rows, width, seed)


def npy(path, rows, width, seed=0):
    with path.open("wb") as file:
        _npy(file, rows, width, seed)


def npz(path, rows, width):
    with zipfile.ZipFile(path, "w") as book, book.open("x.npy", "w", force_zip64=True) as file:
        _npy(file, rows, width)


def safetensors(path, rows, width):
    entry = {"dtype": "F32", "shape": [rows, width], "data_offsets": [0, 4 * rows * width]}
    header = json.dumps({"x": entry}).encode()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        _numbers(file, rows, width)


def _tables(rows, width, seed=0):
    for block in blocks(rows, width, seed):
        yield pa.table({f"x{at}": column for at, column in enumerate(block.T)})


def csv(path, rows, width, seed=0):
    with _opened(path) as file:
        for number, table in enumerate(_tables(rows, width, seed)):
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=not number))


def parquet(path, rows, width):
    pq.write_table(pa.concat_tables(_tables(rows, width)), path, row_group_size=rows)


def shards(path, rows, width):
    path.mkdir()
    for number, table in enumerate(_tables(rows, width)):
        pq.write_table(table, path / f"part-{number:05}.parquet")


def parquet_lists(path, rows, width):
    """In a single row group, which is the hardest to stream."""
    lists = [
        pa.ListArray.from_arrays(np.arange(len(block) + 1, dtype="i4") * width, block.ravel())
        for block in blocks(rows, width)
    ]
    table = pa.table({"id": np.arange(rows), "embedding": pa.chunked_array(lists)})
    pq.write_table(table, path, row_group_size=rows, use_dictionary=False)


def _spelt(rows, width, separator):
    """Rows as text. Drawing from numbers that are already spelt is much quicker."""
    random = np.random.default_rng(0)
    numbers = np.array([b"%.5g" % value for value in random.normal(0, 0.3, 100_000)], object)
    for _ in range(rows):
        yield separator.join(numbers[random.integers(len(numbers), size=width)])


def json_lines(path, rows, width):
    with _opened(path) as file:
        for row in enumerate(_spelt(rows, width, b", ")):
            file.write(b'{"id": %d, "embedding": [%b]}\n' % row)


def xlsx(path, rows, width):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append([f"x{at}" for at in range(width)])
    for row in itertools.chain.from_iterable(blocks(rows, width)):
        sheet.append(row.tolist())
    book.save(path)


def text_vectors(path, rows, width):
    with _opened(path) as file:
        file.write(b"%d %d\n" % (rows, width))
        for row in enumerate(_spelt(rows, width, b" ")):
            file.write(b"word%d %b \n" % row)


def word2vec(path, rows, width):
    with _opened(path) as file:
        file.write(b"%d %d\n" % (rows, width))
        for number, row in enumerate(itertools.chain.from_iterable(blocks(rows, width))):
            file.write(b"word%d %b\n" % (number, row.tobytes()))


def fasttext(path, rows, width):
    """With ten buckets of n-grams for each word."""
    buckets = 10 * rows
    arguments = width, 5, 5, 1, 5, 1, 2, 2, buckets, 5, 5, 100, 1e-4
    with path.open("wb") as file:
        file.write(struct.pack("<2i12id3i2q", 793712314, 12, *arguments, rows, rows, 0, rows, -1))
        for number in range(rows):
            file.write(b"word%d\0" % number + struct.pack("<qb", 1, 0))
        file.write(struct.pack("<?2q", False, rows + buckets, width))
        _numbers(file, rows + buckets, width)


def long_words(path, rows, letters):
    """A small file of word vectors that unpacks into very long lines."""
    with _opened(path) as file:
        file.write(b"%d 8\n" % rows)
        for number, row in enumerate(itertools.chain.from_iterable(blocks(rows, 8))):
            numbers = row.tobytes() if ".bin" in path.name else " ".join(map(str, row)).encode()
            file.write(b"%d%b %b\n" % (number, b"w" * letters, numbers))


def pictures(path, count, side, ending=".jpg"):
    """Smooth colours. Beyond the first few, they are links to those."""
    path.mkdir()
    random, different = np.random.default_rng(0), max(1, min(200, 2**24 // side**2))
    for number in range(count):
        name = path / f"{number}{ending}"
        if number < different:
            small = Image.fromarray(random.integers(256, size=(6, 6, 3), dtype="u1"))
            small.resize((side, side), Image.Resampling.BILINEAR).save(name)
        else:
            name.hardlink_to(path / f"{number % different}{ending}")


def pairs(path, lines, rows, prefix=""):
    """Each of `rows` rows with itself, spread over the whole input, again and again."""
    order = np.random.default_rng(0).permutation(rows).tolist()
    with path.open("w") as file:
        for row in itertools.islice(itertools.cycle(order), lines):
            file.write(f"{prefix}{row} {prefix}{row}\n")


def inflated_model(path, model):
    """A model whose header, with a right checksum, claims a billion dimensions."""
    from unpaired.core import storage

    tensors, record = storage.read(model)
    storage.write(path, tensors, record | {"columns": [10**9, 10**9]})


def one_line(path, start, megabytes):
    """Text that goes on with no line end."""
    with _opened(path) as file:
        file.write(start)
        for _ in range(megabytes):
            file.write(b"1" * 10**6)


def _opened(path):
    return gzip.open(path, "wb", compresslevel=1) if path.suffix == ".gz" else path.open("wb")
