"""A MkDocs hook: the README and the changelog are pages of the site, so their links are checked."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files


def on_files(files: Files, config: MkDocsConfig) -> None:
    root = Path(config.config_file_path).parent
    readme = (root / "README.md").read_text(encoding="utf8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=readme))
    changes = (root / "CHANGELOG.md").read_text(encoding="utf8").replace("](docs/", "](")
    files.append(File.generated(config, "CHANGELOG.md", content=changes))
    files.append(File.generated(config, "LICENSE", abs_src_path=str(root / "LICENSE")))
