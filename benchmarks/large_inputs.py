"""Time and memory on large made-up inputs, with each command killed if it passes its memory.

That is 2 GB, and 0.4 more with a build of torch for CUDA.

Needs Linux, and about 9 GB of disk in the folder given. Methods are cheap and steps few, since the
files are measured here and not the networks. The exit status is 1 if any command fails.
"""

import argparse
import multiprocessing
import shlex
import shutil
import sys
import tempfile
from contextlib import chdir
from functools import partial
from importlib.metadata import version
from pathlib import Path

import made_up
from common import UNPAIRED, run

CAP = 2000 if version("torch").endswith("+cpu") else 2400  # Megabytes. CUDA's libraries count too.
REFUSAL_SECONDS = 10
SHIFT = "--method mean_shift"
ALIGN = "--method procrustes --set attempts=1 --set epochs=1 --set steps=2 --set convex_steps=1"
QUICK_ALIGN = f"{ALIGN} --set refinements=0"
PICTURES = f"{SHIFT} --set autoencoder.steps=2"

# The file's name, what writes it, its usual rows and width, and how it is fitted.
FORMATS = {
    "npy": ("a.npy", made_up.npy, 20_000, 768, SHIFT),
    "npz": ("a.npz", made_up.npz, 200_000, 64, SHIFT),
    "safetensors": ("a.safetensors", made_up.safetensors, 200_000, 64, SHIFT),
    "csv": ("a.csv", made_up.csv, 100_000, 20, SHIFT),
    "parquet": ("a.parquet", made_up.parquet, 300_000, 20, SHIFT),
    "shards": ("a", made_up.shards, 300_000, 20, SHIFT),
    "lists": ("a.parquet", made_up.parquet_lists, 20_000, 768, SHIFT),
    "jsonl": ("a.jsonl", made_up.json_lines, 10_000, 64, SHIFT),
    "xlsx": ("a.xlsx", made_up.xlsx, 3000, 10, SHIFT),
    "vec": ("a.vec", made_up.text_vectors, 20_000, 100, QUICK_ALIGN),
    "word2vec": ("a.bin", made_up.word2vec, 100_000, 100, QUICK_ALIGN),
    "fasttext": ("a.bin", made_up.fasttext, 10_000, 100, QUICK_ALIGN),
    "pictures": ("a", made_up.pictures, 500, 128, PICTURES),
}
READERS = {
    "unpaired": "import pathlib, unpaired.formats.vectors as v; v.read(pathlib.Path('a.vec'))",
    "gensim": "from gensim.models import KeyedVectors as K; K.load_word2vec_format('a.vec')",
}

failures = []


def make(writer, name, *sizes):
    """Write an input in another process, so that its memory does not count for the commands."""
    process = multiprocessing.Process(target=writer, args=(Path(name), *sizes))
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"could not write {name}")


def remove(*names):
    for path in map(Path, names):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def report(label, *command, refusal=None):
    """Run and print. With `refusal`, the command must quickly stop with those words."""
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        usage, status = run(*command, cap=CAP, stderr=errors)
        errors.seek(0)
        said = errors.read()
    refused = refusal and status == 2 and refusal in said and usage.cpu < REFUSAL_SECONDS
    fine = usage.megabytes < CAP and (refused if refusal else not status)
    print(f"{label}: {usage}" + ("" if fine else f" FAILED ({status}) {said[-400:]}"), flush=True)
    if not fine:
        failures.append(label)


def unpaired(label, line, **options):
    words = shlex.split(line)
    report(f"{label}, {words[0]}", *UNPAIRED, *words, "--device", "cpu", **options)


def every_command(label, source, target, method, known=""):
    unpaired(label, f"fit {source} {target} -o model {method} {known}")
    unpaired(label, f"apply model {source} -o out-{source}")
    remove(f"out-{source}")
    unpaired(label, f"evaluate model {source} {target} {known}")
    if {".vec", ".bin"} & set(Path(source).suffixes):
        unpaired(label, f"lexicon model {source} {target} word1 word2")


def of_format(kind):
    name, writer, rows, width, method = FORMATS[kind]
    for count in (rows, 10 * rows):
        make(writer, name, count, width)
        every_command(f"{kind}, {count:,} × {width}", name, name, method)
        remove(name)


def long_lines():
    for name in ("a.vec.gz", "a.bin.gz"):
        make(made_up.long_words, name, 700, 3_000_000)
        label = f"{name}, 700 lines of 3 MB"
        unpaired(label, f"fit {name} {name} -o model {QUICK_ALIGN}")
        unpaired(label, f"apply model {name} -o out.bin")
        remove("out.bin")


def large_pictures():
    make(made_up.pictures, "a", 16, 7000)
    every_command("16 JPEGs of 49 million pixels", "a", "a", PICTURES)
    make(made_up.pictures, "b", 1, 12_200)
    unpaired("a JPEG of 149 million pixels, --detail", "apply model b -o out --detail")


def large_model_pictures():
    make(made_up.pictures, "a", 1500, 256)
    label = "1,500 pictures at image_size=256"
    unpaired(label, f"fit a a -o model {PICTURES} --set image_size=256")
    unpaired(label, "evaluate model a a")


def wide_rows():
    for seed, name in enumerate(("a.npy", "b.npy")):
        make(made_up.npy, name, 1000, 100_000, seed)
    every_command("1,000 × 100,000", "a.npy", "b.npy", SHIFT, "")
    unpaired("1,000 × 100,000, --paired", "evaluate model a.npy b.npy --paired")


def wide_tables():
    make(made_up.csv, "a.csv", 100, 100_000)
    every_command("csv, 100 × 100,000", "a.csv", "a.csv", SHIFT)
    make(made_up.parquet_lists, "a.parquet", 1000, 100_000)
    unpaired("lists, 1,000 × 100,000", "apply model a.parquet -o out.parquet")


def wide_alignment():
    make(made_up.npy, "a.npy", 30_000, 4096)
    label = "alignment, 30,000 × 4,096 a side"
    unpaired(label, f"fit a.npy a.npy -o model {ALIGN} --set refinements=1")


def wide_pairs():
    make(made_up.npy, "a.npy", 30_000, 4096)
    label = "alignment, 30,000 × 4,096 a side"
    make(made_up.pairs, "pairs.txt", 30_000, 30_000)
    unpaired(f"{label}, --pairs", f"fit a.npy a.npy -o model {QUICK_ALIGN} --pairs pairs.txt")
    make(made_up.pairs, "pairs.txt", 500, 30_000)
    unpaired(f"{label}, --pairs", "evaluate model a.npy a.npy --pairs pairs.txt")


def onto_wider():
    make(made_up.word2vec, "a.bin", 100_000, 100)
    make(made_up.word2vec, "b.bin", 1000, 100_000)
    make(made_up.word2vec, "few.bin", 5000, 100)
    make(made_up.pairs, "pairs.txt", 300, 300, "word")
    label = "alignment, 100,000 × 100 onto 1,000 × 100,000"
    unpaired(label, f"fit a.bin b.bin -o model {QUICK_ALIGN}")
    unpaired(label, "evaluate model a.bin b.bin --pairs pairs.txt")
    unpaired(label, "lexicon model a.bin b.bin word1")
    unpaired("the same, on 5,000 words", "apply model few.bin -o out.bin")


def long_lists():
    make(made_up.word2vec, "a.bin", 220_000, 300)
    make(made_up.word2vec, "few.bin", 5, 300)
    make(made_up.pairs, "pairs.txt", 10_000_000, 200_000, "word")
    label = "220,000 × 300 words"
    fit = f"fit a.bin a.bin -o model {QUICK_ALIGN} --pairs pairs.txt"
    unpaired(f"{label}, 10 million pairs", fit)
    unpaired(f"{label}, --top 1000000", "lexicon model few.bin a.bin --top 1000000")
    make(made_up.pairs, "pairs.txt", 10_000_000, 100, "word")
    unpaired(f"{label}, 10 million pairs", "evaluate model a.bin a.bin --pairs pairs.txt")


def refusals():
    make(made_up.npy, "small.npy", 100, 8)
    unpaired("100 × 8", f"fit small.npy small.npy -o model {SHIFT}")
    make(made_up.inflated_model, "inflated", Path("model"))
    unpaired("a model's header", "apply inflated small.npy -o out.npy", refusal="sizes")
    for label, refusal, writer, name, *sizes in (
        ("100,001 dimensions", "100", made_up.npy, "a.npy", 1000, 100_001),
        ("aligning 4,097 dimensions", "4096", made_up.npy, "b.npy", 20_000, 4097),
        ("600,000 columns", "500", made_up.csv, "a.csv", 1, 600_000),
        ("a row of 20 MB in Parquet", "16", made_up.parquet_lists, "a.parquet", 10, 5_000_000),
        ("a line of 1 GB in .vec.gz", "line", made_up.one_line, "a.vec.gz", b"word ", 1000),
        ("a word of 1 GB in .bin.gz", "a.bin.gz", made_up.one_line, "a.bin.gz", b"9 8\n", 1000),
        ("a header of 10¹² numbers", "a.bin", made_up.one_line, "a.bin", b"9 %d\n" % 10**12, 1),
        ("a line of 1 GB in .csv.gz", "line", made_up.one_line, "a.csv.gz", b"x,y\n1,", 1000),
        ("a line of 1 GB in .jsonl.gz", "line", made_up.one_line, "a.jsonl.gz", b'{"x": ', 1000),
        ("169 million pixels", "pixels", made_up.pictures, "a", 8, 13_000),
    ):
        make(writer, name, *sizes)
        method = ALIGN if name == "b.npy" else ""
        unpaired(label, f"fit {name} {name} -o other {method}", refusal=refusal)
        remove(name)


def reading():
    make(made_up.text_vectors, "a.vec", 200_000, 300)
    for name, code in READERS.items():
        report(f"reading 200,000 × 300, {name}", sys.executable, "-c", code)


def streaming():
    make(made_up.npy, "a.npy", 2**24, 64)
    make(made_up.npy, "b.npy", 100_000, 64, 1)
    unpaired("4 GiB", "fit a.npy b.npy -o model --set steps=50 --set width=8")
    unpaired("4 GiB", "apply model a.npy -o out.npy")


def scaling():
    for rows in (2000, 20_000):
        for seed, name in enumerate(("a.npy", "b.npy")):
            make(made_up.npy, name, rows, 16, seed)
        unpaired(f"{rows:,} × 16", "fit a.npy b.npy -o model")


def main():
    others = (
        *(long_lines, large_pictures, large_model_pictures, wide_rows, wide_tables, wide_alignment),
        *(wide_pairs, onto_wider, long_lists, refusals, reading, streaming, scaling),
    )
    cases = {kind: partial(of_format, kind) for kind in FORMATS}
    cases |= {case.__name__: case for case in others}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    args = parser.parse_args()
    for name in args.cases:
        with tempfile.TemporaryDirectory(dir=args.folder.resolve()) as folder, chdir(folder):
            cases[name]()
    sys.exit(f"Failed: {'; '.join(failures)}" if failures else 0)


if __name__ == "__main__":
    main()
