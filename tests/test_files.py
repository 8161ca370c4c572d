import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from unpaired import InputError
from unpaired.core.files import whole

WRITER = """
import sys, pathlib
from unpaired.core.files import whole
with whole(pathlib.Path("theirs")) as draft:
    draft.write_text("half")
    print(draft, flush=True)
    sys.stdin.read()
"""


def write(name, text="new"):
    with whole(Path(name)) as draft:
        draft.write_text(text)
    return draft


def test_a_failure_leaves_the_old_file_and_nothing_else(folder):
    write("a", "old")
    with pytest.raises(KeyError), whole(Path("a")) as draft:
        draft.write_text("half")
        raise KeyError
    assert Path("a").read_text() == "old" and list(folder.iterdir()) == [folder / "a"]


def test_files_and_folders_keep_their_permissions():
    Path("a").touch()
    Path("a").chmod(0o640)
    write("a")
    Path("b").mkdir(0o700)
    with whole(Path("b")) as draft:
        draft.mkdir()
        (draft / "inside").touch()
    assert [stat.S_IMODE(Path(name).stat().st_mode) for name in "ab"] == [0o640, 0o700]
    assert Path("b/inside").exists()


def test_a_link_is_written_through_under_the_name_that_was_typed():
    Path("out.csv").symlink_to("store/3f2a")
    assert write("out.csv").name == "out.csv"
    assert Path("out.csv").is_symlink() and Path("store/3f2a").read_text() == "new"


def test_a_pipe_is_never_replaced():
    os.mkfifo("pipe")
    with pytest.raises(InputError, match="not a plain file"):
        write("pipe")


def test_a_draft_is_cleared_only_once_its_run_is_dead(folder):
    Path(".partial-download").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRITER], **pipes) as run:
        draft = Path(run.stdout.readline().strip())
        write("ours")
        assert draft.read_text() == "half"
        run.kill()
    write("ours")
    assert sorted(path.name for path in folder.iterdir()) == [".partial-download", "ours"]


def test_many_writers_share_a_folder(folder):
    names = [str(number) for number in range(100)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, names, names))
    assert {path.name: path.read_text() for path in folder.iterdir()} == {n: n for n in names}
