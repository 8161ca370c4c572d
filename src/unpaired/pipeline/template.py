"""The files that make a folder a project, as `unpaired init` copies them."""

import shutil
from pathlib import Path

from unpaired.core.console import echo
from unpaired.pipeline.graph import LINKS, SCRIPTS, Graph
from unpaired.pipeline.project import TEMPLATE, Project

COPIED = ("Snakefile", "profiles/*/config.yaml", "stages/run.py")


def upgrade() -> None:
    """Give the working folder the installed release's files. One that differs is kept beside."""
    project = Project()  # Refuses a folder that is no project.
    if TEMPLATE.samefile("."):
        return Graph(project).write()
    copied = [path.relative_to(TEMPLATE) for name in COPIED for path in TEMPLATE.glob(name)]
    for path in (*copied, *SCRIPTS):
        if path.exists() and path.read_bytes() != (TEMPLATE / path).read_bytes():
            old = path
            while old.exists():
                old = old.with_name(f"{old.name}.old")
            echo(f"Replaced {path}. Carry your own changes over from {path.rename(old)}.")
    for path in copied:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TEMPLATE / path, path)
    for name, links in ((".dvcignore", []), (".gitignore", list(LINKS))):
        Path(name).touch()
        own = [line for line in Path(name).read_text().splitlines() if line != "/data/*"]
        wanted = [*(TEMPLATE / name).read_text().splitlines(), *(f"/{link}" for link in links)]
        Path(name).write_text("\n".join([*own, *(n for n in wanted if n not in own), ""]))
    Graph(project).write()
