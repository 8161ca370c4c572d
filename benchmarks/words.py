"""P@1 of the default fit between two languages, by the lines of a dictionary that it is given.

With none, the fit may start from spelling. The folder holds vectors/ and dictionaries/.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import unpaired


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("pairs", nargs="+", help="such as en-ru")
    parser.add_argument("--lines", type=int, nargs="+", default=[0], help="-1 for all of them")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for pair in args.pairs:
        files = [next(args.data.glob(f"vectors/{name}.vec*")) for name in pair.split("-")]
        train, test = (
            args.data / "dictionaries" / f"{pair}.{part}.txt" for part in ("0-5000", "5000-6500")
        )
        for count in args.lines:
            with tempfile.TemporaryDirectory() as folder:
                lines = train.read_bytes().splitlines(keepends=True)
                given = Path(folder, "dictionary.txt") if count else None
                if given:
                    given.write_bytes(b"".join(lines if count < 0 else lines[:count]))
                for seed in args.seeds:
                    start = time.process_time()
                    model = unpaired.fit(*files, pairs=given, seed=seed)
                    seconds = time.process_time() - start
                    score = unpaired.evaluate(model, *files, pairs=test)["map"]["p_at_1"]
                    kind = "a rotation" if model.settings.orthogonal else "reweighted"
                    print(
                        f"{pair}, {count} lines, seed {seed}: P@1 {score:.1f}, "
                        f"{seconds:.0f} s CPU, from {model.findings['start']}, {kind}, "
                        f"{model.verdict}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
