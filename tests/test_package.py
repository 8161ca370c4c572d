"""The wheel, used away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import projects
import pytest
from projects import sh

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_a_built_wheel_fits_and_makes_a_project(folder, monkeypatch, random):
    sh(f"python -m build --no-isolation --outdir dist '{ROOT}'")  # By way of the sdist.
    (wheel,) = Path("dist").glob("*.whl")
    sh(f"python -m pip install --no-deps --no-index --target site {wheel}")
    monkeypatch.setenv("PYTHONPATH", str(folder / "site"))
    found = subprocess.check_output(
        [sys.executable, "-c", "import unpaired; print(unpaired.__file__)"], text=True
    )
    assert Path(found.strip()).is_relative_to(folder)

    np.save("rows.npy", random.normal(size=(20, 2)))
    assert "Saved" in sh("site/bin/unpaired fit rows.npy rows.npy -o model --method mean_shift")
    sh("site/bin/unpaired init project")
    monkeypatch.chdir("project")
    assert Path("src/unpaired").resolve() == folder / "site/unpaired"
    assert "quick-train-digits_flow" in sh("snakemake --cores 2 --dry-run")
    assert projects.stale()


@pytest.mark.parametrize(
    ("program", "answer", "cause"),
    [("python3", "3.14", "python3 is 3.14"), ("uname", "MINGW64", "use WSL")],
)
def test_run_refuses_another_python_or_system_before_it_installs(program, answer, cause, folder):
    for name in ("run", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, name)
    Path(program).write_text(f"#!/bin/sh\necho {answer}\n")
    Path(program).chmod(0o755)
    assert cause in sh(f'env -u PYTHON PATH="{folder}:$PATH" ./run', ok=False)
    assert not Path(".venv").exists()
