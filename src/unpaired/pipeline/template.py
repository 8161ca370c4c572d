"""The files that make a folder a project, as `unpaired init` copies them."""

import shutil
from pathlib import Path

from unpaired.core.console import echo
from unpaired.pipeline.graph import Graph
from unpaired.pipeline.project import PACKAGE, Project

# A wheel carries these files. An editable install finds them in its checkout.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").exists() else PACKAGE.parents[1]
REPLACED = ("Snakefile", "profiles/*/config.yaml", "stages/*.py")
ONCE = ("params.yaml", ".dvc/config", ".dvcignore", ".gitignore")


def copy(*patterns: str) -> None:
    """Into the working folder. A file that differs is kept beside the new one."""
    for model in (path for pattern in patterns for path in sorted(TEMPLATE.glob(pattern))):
        path = model.relative_to(TEMPLATE)
        if path.exists() and path.read_bytes() == model.read_bytes():
            continue
        if path.exists():
            old = path
            while old.exists():
                old = old.with_name(f"{old.name}.old")
            echo(f"Replaced {path}. Carry your own changes over from {path.rename(old)}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(model, path)


def upgrade() -> None:
    Project()  # Refuses a folder that is no project.
    copy(*REPLACED)
    for name in (".dvcignore", ".gitignore"):
        own = [line for line in Path(name).read_text().splitlines() if line != "/data/*"]
        new = [line for line in (TEMPLATE / name).read_text().splitlines() if line not in own]
        Path(name).write_text("\n".join([*own, *new, ""]))
    Graph(Project()).write()
