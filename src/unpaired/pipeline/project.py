"""A project's folder: dvc.yaml and the stages' orders, both derived from params.yaml.

DVC's templates cannot choose stages by scale or group, so the graph is written out. Each stage
depends on a file of orders that holds its parameters and the hashes of the code that it runs. The
stage `plan` rewrites these files, and a stage is stale just when its own file differs.
"""

import contextlib
import subprocess
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from unpaired.core.errors import InputError
from unpaired.core.files import whole
from unpaired.experiments.job import Job
from unpaired.pipeline import orders, params
from unpaired.pipeline.plan import OWN_FILES, Plan
from unpaired.pipeline.sources import PACKAGE, Sources, local_file
from unpaired.transport.plugins import find_cost

GRAPH, CODE = Path("dvc.yaml"), Path("src/unpaired")
HEADER = "# Written from params.yaml by `python stages/run.py graph`. Edit that file, not this.\n"
KEPT = {"tables": {"cache": False, "persist": True}, "report": {"persist": True}}


class Project:
    """The project in the working folder, as params.yaml and the code describe it now."""

    def __init__(self) -> None:
        self.params, self._scales = params.read()
        if not (chosen := self.params.chosen()):
            raise InputError(
                f"params.yaml: no experiment of these groups exists at scale {self.params.scale}."
            )
        self.jobs = {job.name: job for job in Plan(self.params, chosen).jobs()}
        self._sources = Sources()
        self._check_users_files()

    def orders(self, job: Job) -> str:
        """Everything that decides a job's result, other than the content of its inputs."""
        modules = [f"unpaired.pipeline.stages.{job.rule}", *job.modules]
        return orders.spell(job, self._sources.hashes(modules))

    def refresh(self) -> bool:
        """Bring dvc.yaml up to date, and say whether its stages changed."""
        if not CODE.exists():  # Beside an installed package, DVC watches the code through a link.
            CODE.parent.mkdir(exist_ok=True)
            CODE.unlink(missing_ok=True)
            CODE.symlink_to(PACKAGE, target_is_directory=True)
        in_git = any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents))
        if not in_git and not Path(".dvc/config.local").exists():
            subprocess.run(["dvc", "config", "--local", "core.no_scm", "true"], check=True)

        yaml = YAML(typ="safe")
        stages = {"plan": self._plan_stage()} | {
            name: _stage(job) for name, job in self.jobs.items()
        }
        written = yaml.load(GRAPH)["stages"] if GRAPH.exists() else {}
        if stages == {name: stage for name, stage in written.items() if not stage.get("frozen")}:
            return False
        curves = [
            job.outputs["curves"].as_posix() for job in self.jobs.values() if job.rule == "train"
        ]
        plots = [{path: {"x": "step", "y": "loss"}} for path in curves]
        yaml.sort_base_mapping_type_on_output = yaml.default_flow_style = False  # type: ignore[assignment]
        yaml.width = 1000
        with whole(GRAPH) as draft, draft.open("w") as file:
            file.write(HEADER)
            yaml.dump({"stages": stages | self._resting_stages(), "plots": plots}, file)
        return True

    def _plan_stage(self) -> dict[str, Any]:
        modules = self._sources.hashes(name for job in self.jobs.values() for name in job.modules)
        users = [path.as_posix() for path in map(local_file, modules) if path]
        return {
            "cmd": "python stages/run.py plan",
            "deps": [CODE.as_posix(), *users],
            "params": [{"params.yaml": None}],
            "outs": [orders.ORDERS.as_posix()],
        }

    def _resting_stages(self) -> dict[str, Any]:
        """Finished stages of other scales and groups, frozen so that DVC keeps and shares them."""
        jobs = [job for at in self._scales for job in Plan(at, at.experiments).jobs()]
        return {
            job.name: {key: value for key, value in _stage(job).items() if key != "deps"}
            | {"frozen": True}
            for job in jobs
            if job.name not in self.jobs
            and job.rule != "tables"
            and all(map(Path.exists, job.outputs.values()))
        }

    def _check_users_files(self) -> None:
        for job in self.jobs.values():
            for role, path in job.inputs.items() if job.rule == "dataset" else ():
                if role in OWN_FILES and not path.exists():
                    raise InputError(
                        f"params.yaml: datasets.{job.subject}.{role}: {path} does not exist."
                    )
            for run in job.options["runs"] if job.rule == "train" else ():
                if ":" in (cost := run["settings"].get("cost", "")):
                    find_cost(cost, f"params.yaml: experiments.{job.subject}.cost")
                    self._sources.add_installed(cost.partition(":")[0])


def refresh_in(folder: Path) -> None:
    with contextlib.chdir(folder):
        Project().refresh()


def _stage(job: Job) -> dict[str, Any]:
    inputs = dict.fromkeys(path.as_posix() for path in job.inputs.values())
    stage: dict[str, Any] = {
        "cmd": f"exec python stages/run.py {job.name}",
        "deps": [orders.path_of(job.name).as_posix(), *inputs],
    }
    for role, path in job.outputs.items():
        entry = {path.as_posix(): dict(KEPT[job.rule])} if job.rule in KEPT else path.as_posix()
        stage.setdefault(
            "metrics" if job.rule == "evaluate" and role == "metrics" else "outs", []
        ).append(entry)
    return stage
