"""How often, and how soon, the default fit finds a rotation between two draws of clear clusters.

It is found if 99% of the rows land nearest to their own cluster's centre.
"""

import argparse
import time
import warnings

import numpy as np

import unpaired


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", type=int, nargs="+", default=[10, 40, 200])
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--dimensions", type=int, default=32)
    parser.add_argument("--noise", type=float, default=0.38, help="beside the centres' spread")
    parser.add_argument("--draws", type=int, default=20)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for count in args.clusters:
        found, reliable, seconds = [], [], []
        for draw in range(args.draws):
            random = np.random.default_rng([count, draw])
            centres = random.normal(size=(count, args.dimensions))
            turn = np.linalg.qr(random.normal(size=(args.dimensions,) * 2)).Q
            members = random.integers(count, size=(2, args.rows))
            rows = centres[members] + args.noise * random.normal(size=centres[members].shape)
            x, y = rows / np.linalg.norm(rows, axis=2, keepdims=True)
            start = time.process_time()
            model = unpaired.fit(x, y @ turn)
            seconds.append(time.process_time() - start)
            cosines = model.transform(x) @ (centres @ turn).T / np.linalg.norm(centres, axis=1)
            found.append(np.mean(cosines.argmax(1) == members[0]) >= 0.99)
            reliable.append(model.reliable)
        print(
            f"{count} clusters: found in {sum(found)} of {args.draws} draws, reliable in "
            f"{sum(reliable)}, {np.mean(seconds):.1f} s CPU, at most {max(seconds):.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
