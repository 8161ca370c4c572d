"""L2-UVP both ways, and seconds, where the true map is known.

Each file is a .npz of `source`, `target`, `test_source` and its true image `test_target`, such as
samples of Korotin et al.'s benchmark. `ot_cfm` needs torchcfm, and gets the time that `potential`
took. A peer's reverse is fitted or integrated backwards, as its own interface offers.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import torch

from unpaired import maps
from unpaired.evaluation.metrics import l2_uvp
from unpaired.fitting.data import Data, Side
from unpaired.fitting.solve import solve
from unpaired.fitting.training import Context
from unpaired.model.domain import Domain
from unpaired.problem import SIDES

OURS = ("identity", "linear", "potential", "matching", "flow", "cyclegan")
POT_ROWS = {"pot_exact": 2000, "pot_sinkhorn": 2000, "pot_kernel": 500}


def ours(name, x, y, seed):
    sides = [Side.of_codes(side, Domain(), rows) for side, rows in zip(SIDES, (x, y))]
    data = Data(sides, [maps.method(name)()])
    mapping = solve(data, Context.of(seed, "cpu"), hold_out=False, check=False).model.map
    return mapping.move, lambda rows: mapping.move(rows, reverse=True)


def pot(name, x, y):
    import ot

    def fit(a, b):
        a, b = a[: POT_ROWS[name]].double().numpy(), b[: POT_ROWS[name]].double().numpy()
        spread = float(a.var(0).sum() + b.var(0).sum())
        estimator = {
            "pot_exact": lambda: ot.da.EMDTransport(max_iter=10**7),
            "pot_sinkhorn": lambda: ot.da.SinkhornTransport(
                reg_e=0.02 * spread, method="sinkhorn", out_of_sample_map="continuous"
            ),
            "pot_kernel": lambda: ot.da.MappingTransport(
                kernel="gaussian", sigma=(spread / 2) ** 0.5, bias=True, eta=1e-5, max_iter=10
            ),
        }[name]().fit(Xs=a, Xt=b)
        return lambda rows: torch.tensor(estimator.transform(Xs=rows.double().numpy())).float()

    return fit(x, y), fit(y, x)


def ot_cfm(x, y, seconds, seed):
    from torchcfm.conditional_flow_matching import ExactOptimalTransportConditionalFlowMatcher
    from torchcfm.models import MLP

    torch.manual_seed(seed)
    np.random.seed(seed)
    field, matcher = (
        MLP(x.shape[1], w=256, time_varying=True),
        ExactOptimalTransportConditionalFlowMatcher(0.0),
    )
    optimiser, start = torch.optim.Adam(field.parameters()), time.process_time()
    while (progress := (time.process_time() - start) / seconds) < 1:
        optimiser.param_groups[0]["lr"] = 2e-3 * (1 - progress)
        t, point, velocity = matcher.sample_location_and_conditional_flow(
            *(s[torch.randint(len(s), (256,))] for s in (x, y))
        )
        optimiser.zero_grad()
        (field(torch.cat([point, t[:, None]], 1)) - velocity).square().mean().backward()
        optimiser.step()

    @torch.no_grad()
    def integrate(rows, begin, step):
        for k in range(50):
            rows = rows + step * field(
                torch.cat([rows, torch.full((len(rows), 1), begin + (k + 0.5) * step)], 1)
            )
        return rows

    return (lambda rows: integrate(rows, 0, 0.02)), (lambda rows: integrate(rows, 1, -0.02))


def main():
    methods = [*OURS, *POT_ROWS, "ot_cfm"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("file,method,l2_uvp,reverse_l2_uvp,cpu_seconds")
    for path in args.files:
        arrays, seconds = np.load(path), {"potential": 60.0}
        x, y, test, truth = (
            torch.tensor(arrays[n]).float()
            for n in ("source", "target", "test_source", "test_target")
        )
        for name in args.methods:
            start = time.process_time()
            if name == "ot_cfm":
                forward, reverse = ot_cfm(x, y, seconds["potential"], args.seed)
            else:
                forward, reverse = ours(name, x, y, args.seed) if name in OURS else pot(name, x, y)
            seconds[name] = time.process_time() - start
            errors = l2_uvp(forward(test), truth), l2_uvp(reverse(truth), test)
            print(
                f"{path.stem},{name},{errors[0]:.2f},{errors[1]:.2f},{seconds[name]:.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
