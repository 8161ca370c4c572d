"""What goes wrong while a stage runs. Each test has a copy of one finished project."""

import contextlib
import shutil
from pathlib import Path

import pandas as pd
import projects
import pytest
from projects import MODEL, edit, finish, sh, stale, start, wait_for

pytestmark = pytest.mark.slow

SNAKEMAKE = "snakemake --cores 1"
TRAIN = "dvc repro --force --single-item quick-train-mine"
TABLE = Path("results/quick/tables/plane.csv")
PAUSE = "pathlib.Path('paused').touch()\nwhile os.path.exists('paused'): time.sleep(0.1)"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("project")):
        projects.make(projects.ONE_EXPERIMENT)
        projects.finish_quickly()
        return Path.cwd(), MODEL.read_bytes(), scores()


def scores():
    return pd.read_csv(TABLE).drop(columns="seconds", errors="ignore").to_csv()


@pytest.fixture(autouse=True)
def ends_with_the_same_results(finished, folder):
    project, model, table = finished
    shutil.copytree(project, folder, symlinks=True, dirs_exist_ok=True)
    yield
    assert MODEL.read_bytes() == model and scores() == table


def test_kill_9_under_dvc_and_then_under_snakemake():
    for path in Path(".dvc/cache/files").glob("*/*/*"):
        if path.read_bytes() == MODEL.read_bytes():
            path.unlink()  # Else DVC would just restore the model.
    Path("hook").write_text("os.kill(os.getpid(), signal.SIGKILL)")
    sh(TRAIN, ok=False)
    assert not MODEL.exists()
    Path("hook").write_text("os.killpg(0, signal.SIGKILL)")  # Snakemake and DVC too.
    sh(f"setsid --wait {SNAKEMAKE}", ok=False)
    assert "Resuming flow at step 8" in Path("logs/quick/train/mine.log").read_text()
    sh(SNAKEMAKE)
    assert "Resuming flow at step 16" in Path("logs/quick/train/mine.log").read_text()
    assert not stale()


@pytest.mark.parametrize("command", [TRAIN, f"{SNAKEMAKE} --force quick-train-mine"])
def test_a_stage_stops_with_a_checkpoint_when_dvc_is_terminated(command):
    own = "os.getppid() if 'DVC_STAGE' in os.environ else os.getpid()"  # The process that is DVC.
    Path("hook").write_text(f"os.kill({own}, signal.SIGTERM); time.sleep(1)")
    process, log = start(command), Path("logs/quick/train/mine.log")
    output = finish(process, ok=False)
    assert "after writing a checkpoint" in (log.read_text() if log.exists() else output)
    assert "Resuming flow" in sh(TRAIN)


def test_a_second_run_is_refused_and_an_edit_is_noticed():
    Path("hook").write_text(PAUSE)
    process = start(TRAIN)
    wait_for(Path("paused").exists, process)
    assert "another run is at work" in sh(SNAKEMAKE, ok=False)
    edit("params.yaml", "steps: 20", "steps: 21")
    Path("paused").unlink()
    assert "edited after the stage `plan` last ran" in finish(process, ok=False)
    assert not MODEL.exists()
    edit("params.yaml", "steps: 21", "steps: 20")
    sh("dvc checkout")
    assert not stale()


def test_a_stage_that_fails_or_fills_the_disk_loses_no_earlier_result():
    Path("hook").write_text("raise OSError(28, 'No space left on device')")
    assert "No space left on device" in sh(TRAIN, ok=False)
    sh("dvc checkout")
    edit("params.yaml", "steps: 20", "stepz: 20")
    for command in ("dvc repro", SNAKEMAKE):
        assert "experiments.mine.settings.stepz" in sh(command, ok=False)
    edit("params.yaml", "stepz", "steps")
    assert not stale()
