"""The files of a pretrained model: in a folder, or on Hugging Face as `NAME` or `NAME@REVISION`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from urllib.parse import quote

from unpaired.core.errors import InputError, RunError

WEIGHTS = "model.safetensors"
_DOWNLOADED = ContextVar[Path | None]("downloaded", default=None)

log = logging.getLogger(__name__)


def model_file(model: str, *names: str) -> Path:
    """The first of these files that the model has. One that is cached needs no network."""
    if not Path(model).is_dir() and (downloads := _DOWNLOADED.get()):
        if not folder_for(model, downloads).is_dir():
            raise InputError(
                f"{model} is needed, but no stage downloaded it. "
                "Give the experiment `method: pixels`, or `settings: {critic: none}`."
            )
        model = str(folder_for(model, downloads))
    found = (Path(model, name) for name in names) if Path(model).is_dir() else _hub(model, names)
    if not (path := next(filter(Path.is_file, found), None)):
        raise InputError(f"{model}: it must hold {' or '.join(names)}.")
    return path


def folder_for(model: str, downloads: Path) -> Path:
    return downloads / quote(model, safe="@")


@contextmanager
def offline(downloads: Path) -> Iterator[None]:
    """Take each model from its `folder_for`, and never from the network."""
    token = _DOWNLOADED.set(downloads)
    try:
        yield
    finally:
        _DOWNLOADED.reset(token)


def _hub(model: str, files: tuple[str, ...]) -> Iterator[Path]:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    name, _, revision = model.partition("@")
    try:
        kept = (try_to_load_from_cache(name, file, revision=revision or None) for file in files)
        yield from (Path(path) for path in kept if isinstance(path, str))
        log.info("Downloading %s from Hugging Face", name)
        for file in files:
            with suppress(RemoteEntryNotFoundError):
                yield Path(hf_hub_download(name, file, revision=revision or None))
    except Exception as error:  # The client's errors share no narrower base.
        raise RunError(
            f"{name} is no folder, and could not be downloaded ({type(error).__name__}). "
            f"Check the network, or name a folder that holds its {files[0]}."
        ) from None
