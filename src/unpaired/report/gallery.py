"""A folder of pictures with their captions."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

INDEX = "captions.json"


class Gallery:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries: list[dict[str, Any]] = []

    def add(self, name: str, picture: Figure | Image.Image, caption: str) -> None:
        self.entries.append({"caption": caption, "frames": [self._save(f"{name}.png", picture)]})

    def add_slider(self, name: str, frames: Iterable[Figure | Image.Image], caption: str) -> None:
        files = [self._save(f"{name}/{i}.png", frame) for i, frame in enumerate(frames)]
        self.entries.append({"caption": caption, "frames": files})

    def write_index(self) -> None:
        (self.folder / INDEX).write_text(json.dumps(self.entries, indent=1) + "\n")

    def _save(self, name: str, picture: Figure | Image.Image) -> str:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(picture, Figure):
            picture.savefig(path, dpi=90)
        else:
            picture.save(path)
        return name
