"""What goes wrong while a stage runs. The tests share one finished project."""

import contextlib
import shutil
import signal
from pathlib import Path

import projects
import pytest
from projects import MODEL, edit, finish, sh, stale, start, wait_for

SNAKEMAKE = "snakemake --cores 1"
TRAIN = "dvc repro --force --single-item quick-train-mine"
TABLE = Path("results/quick/tables/plane.csv")
PAUSE = "pathlib.Path('paused').touch()\nwhile os.path.exists('paused'): time.sleep(0.1)"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("project")):
        projects.make(projects.ONE_EXPERIMENT)
        projects.finish_quickly()
        return Path.cwd(), MODEL.read_bytes(), TABLE.read_bytes()


@pytest.fixture(autouse=True)
def ends_as_it_began(finished, folder, monkeypatch):
    project, model, table = finished
    monkeypatch.chdir(project)
    shutil.rmtree(".checkpoints")
    yield
    assert MODEL.read_bytes() == model and TABLE.read_bytes() == table and not stale()


def test_kill_9_under_dvc_and_then_under_snakemake():
    for path in Path(".dvc/cache/files").glob("*/*/*"):
        if path.read_bytes() == MODEL.read_bytes():
            path.unlink()  # Else DVC would just restore the model.
    Path("hook").write_text("os.kill(os.getpid(), signal.SIGKILL)")
    sh(TRAIN, ok=False)
    assert not MODEL.exists()
    Path("hook").write_text(
        "os.kill(os.getppid(), signal.SIGKILL); os.kill(os.getpid(), signal.SIGKILL)"
    )
    assert "Resuming flow at step 8" in sh(SNAKEMAKE, ok=False)
    sh(SNAKEMAKE)
    assert "Resuming flow at step 16" in Path("logs/quick/train/mine.log").read_text()


def test_a_stage_stops_with_a_checkpoint_when_dvc_is_terminated():
    Path("hook").write_text("pathlib.Path('reached').touch(); time.sleep(3)")
    process = start(TRAIN)
    wait_for(Path("reached").exists, process)
    process.send_signal(signal.SIGTERM)
    assert "after writing a checkpoint" in finish(process, ok=False)
    assert "Resuming flow" in sh(TRAIN)


def test_a_second_run_is_refused_and_an_edit_is_noticed():
    Path("hook").write_text(PAUSE)
    process = start(TRAIN)
    wait_for(Path("paused").exists, process)
    assert "another run is at work" in sh(SNAKEMAKE, ok=False)
    edit("params.yaml", "steps: 20", "steps: 21")
    Path("paused").unlink()
    assert "edited after this run was planned" in finish(process, ok=False)
    assert not MODEL.exists()
    edit("params.yaml", "steps: 21", "steps: 20")
    sh("dvc checkout")


def test_a_stage_that_fails_or_fills_the_disk_loses_no_earlier_result():
    Path("hook").write_text("raise OSError(28, 'No space left on device')")
    assert "No space left on device" in sh(TRAIN, ok=False)
    sh("dvc checkout")
    edit("params.yaml", "steps: 20", "stepz: 20")
    for command in ("dvc repro --force --single-item quick-tables-all", "dvc repro", SNAKEMAKE):
        assert "experiments.mine.settings.stepz" in sh(command, ok=False)
    edit("params.yaml", "stepz", "steps")
    sh("dvc repro --single-item plan")
