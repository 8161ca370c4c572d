"""Check and time every method, cost, coder and check on a GPU, beside the CPU.

Each case is fitted, checked, applied both ways, evaluated, saved, and read again on the CPU, where
it must give the same outputs. The data are made up. Then pretraining is timed. It needs the library
alone, and exits with 1 if any case fails.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import numpy as np
import torch

import unpaired


def clouds(count, dimensions=4, shares=(0.5, 0.5)):
    """Two domains of the same two groups, and each row's group."""
    random = np.random.default_rng(0)
    groups = [(random.random(count) < share).astype(int) for share in shares]
    x, y = (random.normal(size=(count, dimensions)) + 8 * own[:, None] for own in groups)
    return x.astype("f4"), (y + 1).astype("f4"), groups


def embeddings(count, dimensions=12, noise=0.03):
    random = np.random.default_rng(0)
    x = random.normal(size=(5, dimensions))[random.integers(5, size=count)]
    x = x + 0.3 * random.exponential(size=x.shape)
    y = (x + noise * random.normal(size=x.shape)) @ np.linalg.qr(
        random.normal(size=(dimensions,) * 2)
    ).Q
    return x.astype("f4"), y.astype("f4")


def pictures(count, size):
    random = np.random.default_rng(0)
    return [random.integers(top, size=(count, size, size, 3), dtype="u1") for top in (100, 250)]


def cases(rows, steps):
    """For each name: the inputs, and the options of the fit."""
    x, y, groups = clouds(rows)
    lone, spaces = clouds(rows, shares=(0.5, 0)), embeddings(rows)
    weights, pairs = torch.arange(1.0, 5), np.arange(rows // 2).repeat(2).reshape(-1, 2)
    coder = {"autoencoder": {"steps": steps, "width": 8, "latent": 8}, "steps": steps}
    closed = ("identity", "mean_shift", "scale", "linear", "local")
    found = {name: ((x, y), {"method": name}) for name in closed}
    for name in ("potential", "matching", "flow", "cyclegan"):
        found[name] = (x, y), {"method": name, "steps": steps}
    for name, options in {
        "sinkhorn": {"method": "flow", "discrepancy": "sinkhorn", "field": "blocks", "margin": 0.1},
        "mmd": {"method": "flow", "discrepancy": "mmd", "components": 2, "inverse": "explicit"},
        "entropic": {"method": "matching", "coupling": "entropic", "regularisation": 0.3, "p": 1},
        "probe": {"probe": (x[:, 0] - x[:, 1] > 0, y[:, 0] - y[:, 1] > 0), "couplings": 2},
        "own cost": {"method": "flow", "cost": lambda a, b: torch.cdist(a * weights, b * weights)},
        "labels": {"labels": groups, "couplings": 2},
        "source labels": {"labels": (groups[0], None), "couplings": 2},
    }.items():
        found[name] = (x, y), options | {"steps": steps}
    return found | {
        "least change": (lone[:2], {}),
        "least change of shape": ((x[:, -1:], np.exp(y[:, -1:])), {"steps": steps}),
        "unbalanced": (lone[:2], {"unbalanced": True, "method": "linear"}),
        "barycentric": ((x, y), {"method": "barycentric", "labels": (groups[0], None)}),
        "procrustes": (
            spaces,
            {"method": "procrustes", "steps": steps, "epochs": 1, "attempts": 4},
        ),
        "slides": (
            spaces,
            {
                "method": "procrustes",
                "schedule": "slides",
                "steps": steps,
                "epochs": 1,
                "convex_steps": 3,
            },
        ),
        "groups": (spaces, {"method": "procrustes", "unbalanced": True, "steps": steps}),
        "search": (embeddings(rows, 64, 1.0), {"pairs": pairs, "steps": steps}),
        "regression": (spaces, {"method": "regression", "pairs": pairs}),
        "candidates": (spaces, {"method": "supervised,procrustes", "pairs": pairs}),
        "supervised": (spaces, {"method": "supervised", "pairs": pairs}),
        "adversarial": (
            spaces,
            {"method": "adversarial", "steps": steps, "epochs": 1, "width": 16},
        ),
        "icp": (spaces, {"method": "icp", "steps": steps, "restarts": 2, "components": 4}),
        "gromov_wasserstein": (spaces, {"method": "gromov_wasserstein", "steps": 3}),
        "shift_invariant": (pictures(16, 16), coder | {"cost": "shift_invariant", "couplings": 1}),
        "histogram": (
            pictures(16, 16),
            coder | {"cost": "histogram", "method": "flow", "batch_size": 4},
        ),
        "pixels": (pictures(8, 64), {"method": "pixels", "steps": steps, "critic": "none"}),
    }


def check(inputs, options, device, folder):
    model = unpaired.fit(*inputs, device=device, checkpoints=folder, **options)
    outputs = model.transform(inputs[0])
    assert model.inverse_transform(outputs).shape == inputs[0].shape
    unpaired.evaluate(
        model, *inputs, **{k: options[k] for k in ("pairs", "labels") if k in options}
    )
    model.save(folder / "model")
    for where in (device, "cpu"):
        again = unpaired.load(folder / "model", device=where).transform(inputs[0])
        slack = 8 if outputs.dtype == np.uint8 else 0.01  # A GPU may use bfloat16 for pictures.
        assert np.abs(again.astype("f4") - outputs).max() <= slack, f"it differs on {where}"


def check_many(rows, steps, device):
    x, y, _ = clouds(rows)
    domains = {"a": x, "b": y, "few": y[:9]}
    for options in ({"method": "linear", "unbalanced": True}, {}):
        model = unpaired.fit(domains, device=device, **options)
        assert model.transform(x, source="a", to="b").shape == x.shape
        unpaired.evaluate(model, domains)


def check_coders(rows, steps, device):
    """A user's modules and tensors, on the CPU and on the device, under a fit on either."""
    for own, fitted in (("cpu", device), (device, device), (device, "cpu")):
        x, y = (torch.tensor(side, device=own) for side in clouds(rows)[:2])
        encoder, matrix = torch.nn.Linear(4, 3).to(own), torch.randn(3, 4).to(own)
        model = unpaired.Flow(
            encoder=encoder,
            decoder=lambda codes, matrix=matrix: codes @ matrix,
            cost=lambda a, b, matrix=matrix: torch.cdist(a @ matrix.T, b @ matrix.T),
            steps=steps,
            device=fitted,
        ).fit(x, y)
        assert model.transform(x).device == x.device
        unpaired.evaluate(model, x, y)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--steps", type=int, default=100)
    args, failed = parser.parse_args(), False
    warnings.simplefilter("ignore")

    def in_folder(case):
        def run(rows, steps, device):
            with tempfile.TemporaryDirectory() as folder:
                check(*case, device, Path(folder))

        return run

    work = {name: in_folder(case) for name, case in cases(args.rows, args.steps).items()}
    print(f"{'wall seconds':20}{args.device:>8}{'cpu':>8}")
    for name, run in (work | {"many domains": check_many, "own coders": check_coders}).items():
        times = []
        try:
            for device in (args.device, "cpu"):
                start = time.perf_counter()
                run(args.rows, args.steps, device)
                times.append(f"{time.perf_counter() - start:8.1f}")
        except Exception:
            traceback.print_exc()
            failed, times = True, ["  FAILED"]
        print(f"{name:20}{''.join(times)}", flush=True)
    script = Path(__file__).with_name("throughput.py")
    status = subprocess.run([sys.executable, script, "--device", args.device]).returncode
    sys.exit(int(failed or bool(status)))


if __name__ == "__main__":
    main()
