"""Time the ten best answers by CSLS for 1,500 queries, between two sets of random directions.

Random rows are the hard case: with no hubs and no clusters, few candidates can be ruled out early.
"""

import argparse
import sys

from common import ONE_THREAD, measure, summarise

SEARCH = """
import sys, torch
from unpaired.evaluation.retrieval import Retrieval
torch.manual_seed(0)
search = Retrieval.through(None, *torch.randn(2, int(sys.argv[1]), 300))
search.best(range(1500), 10)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    summarise([measure(sys.executable, "-c", SEARCH, parser.parse_args().rows, env=ONE_THREAD)])


if __name__ == "__main__":
    main()
