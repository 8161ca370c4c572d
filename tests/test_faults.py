"""Kills, signals, full disks and rivals, for the library and `unpaired fit`."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import filelock
import numpy as np
import pytest
import samples

from unpaired import Flow, RunError
from unpaired.training import checkpoint, loop, ownership

# The command, with a checkpoint at each step, killed just after the fifth of the phase in argv[1].
KILLED = """
import os, signal, sys
from unpaired import cli
from unpaired.training import checkpoint, loop
phase, save = sys.argv.pop(1), checkpoint.save
def save_and_die(path, state, record):
    save(path, state, record)
    if phase in path.name and record["done"] == 5:
        os.kill(os.getpid(), signal.SIGKILL)
loop.CHECKPOINT_SECONDS, checkpoint.save = 0, save_and_die
cli.main()
"""


@pytest.fixture
def rows():
    x, y = samples.embeddings(rows=200, dimensions=8)
    np.save("a.npy", x)
    np.save("b.npy", y)
    return x, y


@pytest.mark.parametrize(
    ("phase", "arguments"),
    [
        (
            "autoencoder",
            "red blue --set autoencoder.steps=12 --set autoencoder.width=4 --set steps=5",
        ),
        ("flow", "a.npy b.npy --method flow --set steps=12 --set field=blocks"),
        ("cyclegan", "a.npy b.npy --method cyclegan --set steps=12"),
        ("matching", "a.npy b.npy --method matching --set steps=12 --set couplings=2"),
        ("potential", "a.npy b.npy --method potential --set steps=12"),
        ("stochastic", "a.npy b.npy --method procrustes --set steps=12 --set attempts=2"),
    ],
)
def test_a_killed_fit_goes_on_to_the_same_bytes(phase, arguments, unpaired, rows, folder):
    samples.write_discs("red", "red")
    samples.write_discs("blue", "blue")
    command = ["fit", *arguments.split(), "-o"]
    killed = subprocess.run([sys.executable, "-c", KILLED, phase, *command, "resumed"])
    assert killed.returncode == -signal.SIGKILL and not Path("resumed").exists()
    assert f"Resuming {phase} at step 5" in unpaired(*command, "resumed").stderr
    unpaired(*command, "unbroken")
    assert Path("resumed").read_bytes() == Path("unbroken").read_bytes()
    assert not list(folder.glob(".*"))


def stop_once(monkeypatch, number):
    """Send this process a signal in the middle of the flow's fourth step."""
    sent = []

    def multiplier(i, settings):
        if i == 3 and not sent:
            sent.append(number)
            os.kill(os.getpid(), number)
        return 1.0

    monkeypatch.setattr("unpaired.maps.flow.multiplier", multiplier)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_writes_a_checkpoint_first(number, rows, monkeypatch, caplog):
    stop_once(monkeypatch, number)
    with pytest.raises(RunError, match=f"{number.name} at step 4"):
        Flow(steps=8, checkpoints="kept").fit(*rows)
    with caplog.at_level("INFO"):
        resumed = Flow(steps=8, checkpoints="kept").fit(*rows)
    assert "Resuming flow at step 4" in caplog.text
    assert resumed.history == Flow(steps=8).fit(*rows).history


def test_a_checkpoint_of_other_settings_or_data_is_not_resumed(rows, monkeypatch, caplog):
    stop_once(monkeypatch, signal.SIGTERM)
    with pytest.raises(RunError):
        Flow(steps=8, checkpoints="kept").fit(*rows)
    with caplog.at_level("INFO"):
        Flow(steps=8, checkpoints="kept", slope=2).fit(*rows)
        Flow(steps=8, checkpoints="kept", seed=1).fit(*rows)
        Flow(steps=8, checkpoints="kept").fit(rows[0], rows[1] + 1e-3)
    assert "Resuming" not in caplog.text


def test_checkpoints_are_at_most_a_minute_apart(rows, monkeypatch):
    clock, saved = iter(range(0, 10_000, 10)), []
    monkeypatch.setattr(loop.time, "monotonic", lambda: next(clock))
    monkeypatch.setattr(
        checkpoint, "save", lambda path, state, record: saved.append(record["done"])
    )
    Flow(steps=20, checkpoints="kept").fit(*rows)
    assert saved[-1] == 20 and max(np.diff([0, *saved])) * 10 <= 60


def test_another_seed_gives_another_model(rows):
    first, second = (Flow(steps=3, seed=seed).fit(*rows).transform(rows[0]) for seed in (0, 1))
    assert not np.allclose(first, second)


def test_a_full_disk_keeps_the_earlier_model(rows, folder):
    Flow(steps=1).fit(*rows).save("model")
    earlier = Path("model").read_bytes()
    limited = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (500, 500))"
    limited += "; import unpaired.cli as c; c.main()"
    command = [
        sys.executable,
        "-B",
        "-c",
        limited,
        "fit",
        "a.npy",
        "b.npy",
        "-o",
        "model",
        "--method",
        "linear",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (
        done.returncode == 1
        and "the disk is full" in done.stderr
        and "Traceback" not in done.stderr
    )
    assert Path("model").read_bytes() == earlier and not list(folder.glob(".*"))


def test_a_second_fit_to_one_output_is_refused(unpaired, rows, monkeypatch):
    monkeypatch.setattr(ownership, "PATIENCE_SECONDS", 0)
    with filelock.FileLock(".model.checkpoints/lock"):
        assert "another run" in unpaired("fit", "a.npy", "b.npy", "-o", "model", status=1).stderr
