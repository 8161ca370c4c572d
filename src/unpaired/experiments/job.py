"""One stage's work. Stages read nothing else, so this decides when a stage is run again."""

import importlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from unpaired.core.files import whole


@dataclass(frozen=True)
class Job:
    """`inputs` and `outputs` are paths by role. `scratch` outlives an interrupted run."""

    rule: str
    scale: str
    subject: str
    options: dict[str, Any]
    inputs: dict[str, Path]
    outputs: dict[str, Path]
    module: str = ""  # In this package: the one that does the work for its kind of dataset.
    plugins: list[str] = field(default_factory=list)  # The user's code, as `module:member`.
    device: str = "cpu"
    keys: dict[str, Any] = field(default_factory=dict)  # Those of params.yaml that DVC watches.
    scratch: Path = Path()

    @property
    def name(self) -> str:
        return f"{self.scale}-{self.rule}-{self.subject}"

    def helper(self) -> ModuleType:
        return importlib.import_module(f"{__package__}.{self.module}")

    def folder(self, role: str) -> Path:
        """The output `role`, made as a folder."""
        self.outputs[role].mkdir(parents=True, exist_ok=True)
        return self.outputs[role]


def files_under(top: Path) -> list[Path]:
    """A file or a folder's files, without the mark that Snakemake leaves in a folder."""
    found = (top, *sorted(top.rglob("*")))
    return [path for path in found if path.is_file() and path.name != ".snakemake_timestamp"]


def read_json(path: Path) -> Any:
    return json.loads(path.read_text())


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=1, default=Path.as_posix) + "\n")


def remembered(path: Path, work: Callable[[], Any]) -> Any:
    """What `work` returns. It is not done again if it was finished before an interruption."""
    if not path.exists():
        value = work()
        with whole(path) as draft:
            write_json(draft, value)
    return read_json(path)


def write_part(folder: Path, data: str, arrays: dict[str, Any], **facts: Any) -> None:
    """Store one part of a dataset: an array a file, and `about.json`, which names the `data`."""
    import numpy as np  # Planning imports this module, and needs no arrays.

    folder.mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    write_json(folder / "about.json", {"data": data, **facts})
