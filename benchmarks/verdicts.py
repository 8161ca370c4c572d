"""How often the verdict is right, on fits whose truth is known.

What counts as good and bad was fixed before any of these runs:

| Fit | Its score, on samples that it never saw | Good | Bad |
|---|---|---|---|
| A map | The squared error in % of the true variance, averaged over the columns (for pictures, \
over all pixels), in the worse direction | 10 or less | 25 or more |
| An alignment | The % of 1,000 rows whose nearest true image is their own | 70 or more | 40 or \
less, or the two sides are unrelated |

A run between the two is listed, and counts as neither. DATA holds
office-caltech/surf.npz, w2-benchmark/d64.npz and celeba/. Token tables come from Hugging Face.
"""

import argparse
import logging
import re
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from verdict_runs import Runs

import unpaired
from unpaired.spaces import Space


def error(outputs, truth):
    outputs, truth = (np.asarray(rows, float) for rows in (outputs, truth))
    squares, variance = np.square(outputs - truth).mean(0), truth.var(0)
    return 100 * (squares.sum() / variance.sum() if truth.ndim > 2 else (squares / variance).mean())


def grade(model, task):
    """The score, and `good`, `bad` or `neither`."""
    if task.truth is None:
        return np.nan, "bad"
    mapped = model.transform(task.test, **task.route)
    if task.aligned:
        a, b = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (mapped, task.truth))
        a, b = (rows - b.mean(0) for rows in (a, b))
        nearest = (a @ (b / np.linalg.norm(b, axis=1, keepdims=True)).T).argmax(1)
        score = 100 * np.mean(nearest == np.arange(len(a)))
        return score, "good" if score >= 70 else "bad" if score <= 40 else "neither"
    returned = model.inverse_transform(task.truth, **task.route)
    score = max(error(mapped, task.truth), error(returned, task.test))
    return score, "good" if score <= 10 else "neither" if score < 25 else "bad"


class Timed:
    """A function that adds up its own CPU time."""

    def __init__(self, function):
        self.function, self.seconds = function, 0.0

    def __call__(self, *arguments):
        start = time.process_time()
        result = self.function(*arguments)
        self.seconds += time.process_time() - start
        return result


CHECKS = Timed(Space.examine)


def attempt(run, seed, models):
    """A run that only judges a model elsewhere shares the fit of the one before it."""
    task, seconds = run.make(), {}
    if (key := (run.make, repr(run.options))) not in models:
        models.clear()
        fit = Timed(lambda: unpaired.fit(task.source, task.target, seed=seed, **run.options))
        CHECKS.seconds = 0.0
        models[key] = fit()
        seconds = {"fit_seconds": fit.seconds, "check_seconds": CHECKS.seconds}
    model = models[key]
    verdict, checks = model.verdict, [vars(check) for check in model.checks]
    if run.judged_on:
        task = run.judged_on()
        summary = unpaired.evaluate(model, task.source, task.target)
        verdict, checks = summary["verdict"], summary["checks"]
    score, truth = grade(model, task)
    objections = " ".join(check["name"] for check in checks if check["answer"] != "pass")
    about = {"run": run.name, "input": run.kind, "real": run.real, "default": not run.options}
    outcome = {"method": model.method, "score": score, "truth": truth, "verdict": verdict}
    return about | outcome | {"objections": objections} | seconds


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--seed", type=int, default=0, help="of the samples, maps and fits")
    parser.add_argument("--only", default="", help="run those whose name matches this pattern")
    parser.add_argument("--csv", type=Path, help="write a row for each run here")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    Space.examine = lambda *arguments: CHECKS(*arguments)
    rows, models = [], {}
    with tempfile.TemporaryDirectory() as scratch:
        for run in (
            r for r in Runs(args.data, Path(scratch), args.seed) if re.search(args.only, r.name)
        ):
            rows.append(row := attempt(run, args.seed, models))
            print(
                "{run:66}{method:11}{score:8.1f} {truth:8}{verdict:9}{objections}".format(**row),
                flush=True,
            )
    table = pd.DataFrame(rows)
    if args.csv:
        table.to_csv(args.csv, index=False, float_format="%.3g")
    print(pd.crosstab([table["truth"], table["real"]], table["verdict"], margins=True))
    default = table[table["default"]].dropna(subset="fit_seconds")
    added = default["check_seconds"] / (default["fit_seconds"] - default["check_seconds"])
    print(
        f"Checks add {added.median():.0%} to the median default fit, and at most {added.max():.0%}."
    )


if __name__ == "__main__":
    main()
