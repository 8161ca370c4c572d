"""What a Snakemake job runs: `dvc repro --single-item`, made quicker and safe between nodes."""

import functools
import json
import sys
from pathlib import Path
from typing import Any

from dvc.dvcfile import load_file
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.stage.loader import StageLoader
from dvc.utils import serialize

from unpaired.core.errors import RunError
from unpaired.pipeline import graph

FORCED = Path(".checkpoints/forced")  # Names the stages that DVC must not restore from its cache.
BUSY = Path(".dvc/tmp/rwlock")


def repro(name: str) -> None:
    # DVC reads params.yaml six times for each stage.
    parse = functools.cache(serialize.parse_yaml)

    def load(path: str, **_: Any) -> Any:
        return parse(Path(path).read_text("utf-8"), path)

    serialize.LOADERS[".yaml"] = load
    force = FORCED.exists() and name in FORCED.read_text().splitlines()
    try:
        with Repo(_wait_for_lock=True) as repo, repo.lock, repo.scm_context(quiet=True):
            _forget_earlier_tries()
            data = graph.read(graph.GRAPH)["stages"].get(name, {})
            if graph.is_ours(name, data):  # It uses no template, so DVC need not read the others.
                file = load_file(repo, graph.GRAPH.as_posix())
                stage = StageLoader.load_stage(file, name, data, graph.read_lock().get(name))
            else:
                stage = repo.stage.load_one(name=name)
            if stage.reproduce(force=force):
                stage.dump(update_pipeline=False)
    except DvcException as error:
        raise RunError(f"DVC: {error}") from None


def _forget_earlier_tries() -> None:
    """DVC would take a try that died on another node for whatever has its process id here."""
    if BUSY.exists():
        busy, own = json.loads(BUSY.read_text()), " ".join(sys.argv)
        write = {path: by for path, by in busy.get("write", {}).items() if by["cmd"] != own}
        read = {
            p: [by for by in bys if by["cmd"] != own] for p, bys in busy.get("read", {}).items()
        }
        BUSY.write_text(json.dumps({"write": write, "read": read}))
