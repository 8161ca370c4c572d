"""dvc.yaml. DVC's templates cannot choose stages by scale or group, so ours are written out.

Whatever else the file holds is the user's, and stays.
"""

import re
import subprocess
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML

from unpaired.core.errors import InputError
from unpaired.core.files import whole
from unpaired.experiments.job import Job
from unpaired.pipeline.params import PARAMS
from unpaired.pipeline.plan import Plan
from unpaired.pipeline.project import DIGESTS, PACKAGE, TEMPLATE, USED, Project, scripts, users_code

GRAPH, LOCK, CODE = Path("dvc.yaml"), Path("dvc.lock"), Path("src/unpaired")
SCRIPTS = [Path("stages", name) for name in (*(f"{kind}.py" for kind in USED), "report.html")]
LINKS = {path: TEMPLATE / path for path in SCRIPTS} | {CODE: PACKAGE}
HEADER = "# The stage `plan` writes its stages here from params.yaml. It keeps any that you add.\n"
CURVES = re.compile(r"results/\w+/curves/[\w-]+\.csv")
OUR_COMMAND = re.compile(
    r"(?:exec )?python (?:-P )?stages/\w+\.py (plan|(?:quick|standard|paper)-\w+-.+)"
)
IN_GIT, PERSISTENT = {"cache": False, "persist": True}, {"persist": True}
USERS_KEYS = ("desc", "meta", "frozen")

Stage = dict[str, Any]


class Graph:
    """The stages that are `written` in the file, and those `wanted` by params.yaml."""

    def __init__(self, project: Project) -> None:
        self.project, self._content = project, read(GRAPH)
        self.written: dict[str, Stage] = self._content.get("stages") or {}
        self.wanted = {"plan": _plan_stage(project)}
        self.wanted |= {name: _stage(job) for name, job in project.jobs.items()}
        self.ours = {name: stage for name, stage in self.written.items() if is_ours(name, stage)}
        self._active = {name: stage for name, stage in self.ours.items() if "deps" in stage}
        if taken := sorted(self.wanted.keys() & self.written.keys() - self.ours.keys()):
            raise InputError(f"{GRAPH}: the pipeline needs the name {taken[0]}. Rename your stage.")
        for name in self.wanted.keys() & self._active.keys():
            self.wanted[name] |= {k: v for k, v in self._active[name].items() if k in USERS_KEYS}

    def is_current(self) -> bool:
        return self._active == self.wanted

    def has_same_files(self) -> bool:
        """Whether the written stages would run the wanted ones, and in the right order."""
        return self._active.keys() == self.wanted.keys() and all(
            self._active[name]["outs"] == self.wanted[name]["outs"]
            and {path.as_posix() for path in job.inputs.values()} <= set(self._active[name]["deps"])
            for name, job in self.project.jobs.items()
        )

    def write(self, *, stages_too: bool = True) -> None:
        """Make the folder ready for DVC, and bring the file up to date."""
        link_code()
        if not in_git() and not Path(".dvc/config.local").exists():
            subprocess.run(["dvc", "config", "--local", "core.no_scm", "true"], check=True)
        if self.is_current() or not stages_too:
            return
        editor = YAML()  # This kind keeps the user's comments.
        editor.width, editor.representer.ignore_aliases = 1000, lambda _: True
        content = editor.load(GRAPH if self._content else f"{HEADER}stages:\n")
        stages = content["stages"] = content.get("stages") or {}
        ours = self.wanted | self._frozen_stages()
        for name in self.ours.keys() - ours.keys():
            del stages[name]
        stages.update({n: stage for n, stage in ours.items() if stage != self.written.get(n)})
        trains = (job for job in self.project.jobs.values() if job.rule == "train")
        plots = [{job.outputs["curves"].as_posix(): {"x": "step", "y": "loss"}} for job in trains]
        others = [p for p in content.get("plots") or () if not CURVES.fullmatch(next(iter(p)))]
        content["plots"] = plots + others
        with whole(GRAPH) as draft:
            editor.dump(content, draft)

    def _frozen_stages(self) -> dict[str, Stage]:
        """Finished stages of other scales and groups, frozen so that DVC keeps and shares them."""
        params = self.project.params
        switched_off = {job.name for job in Plan(params, params.experiments).jobs()}
        finished = read_lock()
        return {
            name: {k: v for k, v in stage.items() if k not in ("deps", "params")} | {"frozen": True}
            for name, stage in self.ours.items()
            if name in finished and name not in self.wanted
            if name in switched_off or not name.startswith(f"{params.scale}-")
            if name.split("-")[1] != "tables"
        }


def link_code() -> None:
    """Beside an installed package, DVC watches its code and the stages' scripts through links."""
    for link, target in LINKS.items():
        if not link.exists() or (link.is_symlink() and link.readlink() != target):
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(target)


def read(path: Path) -> dict[str, Any]:
    """Ten times as fast as DVC reads it."""
    try:
        return (yaml.load(path.read_bytes(), yaml.CSafeLoader) if path.exists() else None) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {error}") from None


def read_lock() -> dict[str, Stage]:
    return read(LOCK).get("stages", {})


def is_ours(name: str, stage: Stage) -> bool:
    found = OUR_COMMAND.fullmatch(str(stage.get("cmd")))
    return bool(found and found[1] == name)


def in_git() -> bool:
    return any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents))


def _plan_stage(project: Project) -> Stage:
    deps = [PARAMS.as_posix(), *_local_code(*project.jobs.values())]
    outs = [{DIGESTS.as_posix(): PERSISTENT}]
    if CODE.is_dir() and not CODE.is_symlink():
        deps.append(CODE.as_posix())
    else:  # As an output, the link is made again in a clone and in a queued experiment.
        outs.append({CODE.as_posix(): IN_GIT})
    return {"cmd": "python -P stages/run.py plan", "deps": deps, "outs": outs}


def _stage(job: Job) -> Stage:
    deps = [path.as_posix() for path in (*scripts(job), *job.inputs.values())]
    stage: Stage = {
        "cmd": f"exec python -P {deps[0]} {job.name}",
        "deps": list(dict.fromkeys(deps + _local_code(job))),
        "params": [*job.keys, {DIGESTS.as_posix(): [job.name]}],
    }
    flags = {"tables": IN_GIT, "report": PERSISTENT}.get(job.rule)
    for role, path in job.outputs.items():
        entry = {path.as_posix(): flags} if flags else path.as_posix()
        stage.setdefault("metrics" if role == "metrics" else "outs", []).append(entry)
    return stage


def _local_code(*jobs: Job) -> list[str]:
    return sorted({p.as_posix() for job in jobs for p in users_code(job) if not p.is_absolute()})
