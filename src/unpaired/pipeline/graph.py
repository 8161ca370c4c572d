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
from unpaired.pipeline import sources
from unpaired.pipeline.params import PARAMS
from unpaired.pipeline.plan import Plan
from unpaired.pipeline.project import DIGESTS, Project

GRAPH, LOCK, CODE = Path("dvc.yaml"), Path("dvc.lock"), Path("src/unpaired")
HEADER = "# The stage `plan` writes its stages here from params.yaml. It keeps any that you add.\n"
OLD_HEADER = re.compile(r"\A# Written from params.yaml.*\n")
CURVES = re.compile(r"results/\w+/curves/[\w-]+\.csv")
OUR_COMMAND = re.compile(
    r"(?:exec )?python (?:-P )?stages/\w+\.py (plan|(?:quick|standard|paper)-\w+-.+)"
)
KEPT = {"tables": {"cache": False, "persist": True}, "report": {"persist": True}}
USERS_KEYS = ("desc", "meta", "frozen")

Stage = dict[str, Any]


class Graph:
    """Attributes:
    written: the stages in the file.
    wanted: the stages that params.yaml asks for.
    """

    def __init__(self, project: Project) -> None:
        self.project, self._content = project, read(GRAPH)
        self.written: dict[str, Stage] = self._content.get("stages") or {}
        self.wanted = {"plan": self._plan_stage()}
        self.wanted |= {name: self._stage(job) for name, job in project.jobs.items()}
        for name in self.wanted.keys() & self.written.keys():
            if not is_ours(name, old := self.written[name]):
                raise InputError(
                    f"{GRAPH}: the pipeline needs the name {name!r}. Rename your stage."
                )
            if "deps" in old:  # Else it was resting.
                self.wanted[name] |= {key: old[key] for key in USERS_KEYS if key in old}

    def is_current(self) -> bool:
        awake = {n: s for n, s in self.written.items() if is_ours(n, s) and "deps" in s}
        return awake == self.wanted

    def has_same_files(self) -> bool:
        """Whether the written stages would run the wanted ones, and in the right order."""
        return all(
            (old := self.written.get(name, {})).get("outs") == self.wanted[name]["outs"]
            and {path.as_posix() for path in job.inputs.values()} <= set(old.get("deps", ()))
            for name, job in self.project.jobs.items()
        ) and self.wanted.keys() == {
            n for n, s in self.written.items() if is_ours(n, s) and "deps" in s
        }

    def write(self) -> None:
        """Make the folder ready for DVC, and bring the file up to date."""
        if not CODE.exists():  # Beside an installed package, DVC watches the code through a link.
            CODE.parent.mkdir(exist_ok=True)
            CODE.unlink(missing_ok=True)
            CODE.symlink_to(sources.PACKAGE, target_is_directory=True)
        if not in_git() and not Path(".dvc/config.local").exists():
            subprocess.run(["dvc", "config", "--local", "core.no_scm", "true"], check=True)
        if self.is_current():
            return
        editor = YAML()  # This kind keeps the user's comments.
        editor.width, editor.representer.ignore_aliases = 1000, lambda _: True
        text = OLD_HEADER.sub(HEADER, GRAPH.read_text("utf-8")) if self._content else ""
        content = editor.load(text or f"{HEADER}stages:\n")
        stages = content["stages"] = content.get("stages") or {}
        ours = self.wanted | self._resting_stages()
        for name in [n for n, stage in stages.items() if is_ours(n, stage) and n not in ours]:
            del stages[name]
        stages.update({n: stage for n, stage in ours.items() if stage != self.written.get(n)})
        trains = (job for job in self.project.jobs.values() if job.rule == "train")
        plots = [{job.outputs["curves"].as_posix(): {"x": "step", "y": "loss"}} for job in trains]
        others = [p for p in content.get("plots") or () if not CURVES.fullmatch(next(iter(p)))]
        content["plots"] = plots + others
        with whole(GRAPH) as draft:
            editor.dump(content, draft)

    def _plan_stage(self) -> Stage:
        stage: Stage = {"cmd": "python -P stages/run.py plan", "outs": [_kept(DIGESTS, "report")]}
        users = {path for job in self.project.jobs.values() for path in self._users_code(job)}
        stage["deps"] = [PARAMS.as_posix(), *sorted(users)]
        if in_checkout():
            stage["deps"].append(CODE.as_posix())
        else:  # As an output, the link is made again in a clone and in a queued experiment.
            stage["outs"].append(_kept(CODE, "tables"))
        return {key: stage[key] for key in ("cmd", "deps", "outs")}

    def _users_code(self, job: Job) -> list[str]:
        return sorted(path.as_posix() for path in self.project.code(job) if not path.is_absolute())

    def _stage(self, job: Job) -> Stage:
        script = Path("stages", f"{job.rule}.py")
        script = script if script.exists() else script.with_name("run.py")
        named = (
            sources.locate(m) for m in job.modules if m.startswith("unpaired.") and in_checkout()
        )
        code = [CODE / path.relative_to(sources.PACKAGE) for path in named if path]
        paths = [path.as_posix() for path in (script, *code, *job.inputs.values())]
        stage: Stage = {
            "cmd": f"exec python -P {script.as_posix()} {job.name}",
            "deps": list(dict.fromkeys([*paths, *self._users_code(job)])),
            "params": [*job.keys, {DIGESTS.as_posix(): [job.name]}],
        }
        for role, path in job.outputs.items():
            entry = _kept(path, job.rule) if job.rule in KEPT else path.as_posix()
            stage.setdefault("metrics" if role == "metrics" else "outs", []).append(entry)
        return stage

    def _resting_stages(self) -> dict[str, Stage]:
        """Finished stages of other scales and groups, frozen so that DVC keeps and shares them."""
        params = self.project.params
        switched_off = {job.name for job in Plan(params, params.experiments).jobs()}
        finished = read_lock()
        return {
            name: {k: v for k, v in stage.items() if k not in ("deps", "params")} | {"frozen": True}
            for name, stage in self.written.items()
            if is_ours(name, stage) and name in finished and name not in self.wanted
            if name in switched_off or not name.startswith(f"{params.scale}-")
            if name.split("-")[1] != "tables"
        }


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


def in_checkout() -> bool:
    return CODE.is_dir() and not CODE.is_symlink()


def _kept(path: Path, like: str) -> dict[str, Any]:
    return {path.as_posix(): dict(KEPT[like])}
