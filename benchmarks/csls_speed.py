"""Time the ten best answers by CSLS for 1,500 queries, between two sets of random directions.

Random rows are the hard case: with no hubs and no clusters, few candidates can be ruled out early.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
from common import Usage, add_earlier, compare, measure, sides

SEARCH = """
import sys, numpy as np, torch
from unpaired.evaluation.retrieval import Retrieval
torch.manual_seed(0)
search = Retrieval.between(*torch.randn(2, int(sys.argv[1]), 300))
np.save(sys.argv[2], search.best(range(1500), 10)[1])
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_earlier(parser)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--keep", type=Path, help="a folder in which the slow earlier run is kept")
    args = parser.parse_args()
    usages, answers = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for side, env in sides(args.earlier).items():
            folder = args.keep if args.keep and side == "earlier" else Path(scratch)
            found, record = (folder / f"{side}-{args.rows}.{kind}" for kind in ("npy", "json"))
            if not record.exists():
                usage = measure(sys.executable, "-c", SEARCH, args.rows, found, env=env)
                record.write_text(json.dumps(asdict(usage)))
            usages[side], answers[side] = [Usage(**json.loads(record.read_text()))], np.load(found)
    compare(usages)
    if args.earlier:
        same = answers["earlier"] == answers["now"]
        print(f"the same answer at the same rank: {same.sum()} of {same.size} ({same.mean():.2%})")


if __name__ == "__main__":
    main()
