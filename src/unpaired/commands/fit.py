"""`unpaired fit`: choose a method and sizes from the data, fit, and say how it went."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field

from unpaired import maps
from unpaired.autoencoder import model as autoencoders
from unpaired.commands.evaluate import doubt, render
from unpaired.commands.outputs import check_output
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.core.settings import Settings, unknown
from unpaired.data import domains, images
from unpaired.data.domains import Sample, Selection
from unpaired.evaluation.summary import summarise
from unpaired.maps._aligner import Aligner
from unpaired.maps._base import SIDES, Map
from unpaired.maps._shared_space import check_cost, find_cost
from unpaired.training import checkpoint
from unpaired.training.loop import Run

PAIRED_WORDS = 200_000  # Known pairs may name words this far down the list.

log = logging.getLogger(__name__)


class DataSettings(Settings):
    """The keys of `--set` that belong to no method."""

    max_rows: int = Field(50_000, ge=FEWEST_ROWS)
    ignore: list[str] = Field(default_factory=list)
    image_size: autoencoders.Size | None = None
    autoencoder: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    source: Path
    target: Path
    output: Path
    method: str | None
    pairs: Path | None
    settings: dict[str, Any]
    seed: int
    device: str


def fit(request: Request) -> None:
    kind = domains.common_kind(request.source, request.target)
    check_output(request.output, request.source, request.target, request.pairs)
    own = {
        key: value for key, value in request.settings.items() if key in DataSettings.model_fields
    }
    data = DataSettings.parse(own, "--set")
    for key, needed in (("ignore", "table"), ("image_size", "images"), ("autoencoder", "images")):
        if key in own and kind != needed:
            raise InputError(f"--set: {key} does not apply to {domains.NOUNS[kind]}.")
    columns: tuple[list[str], list[str]] = [], []
    if kind == "table":
        aligning = request.pairs or (
            request.method and issubclass(maps.method(request.method), Aligner)
        )
        columns = domains.table_columns(
            request.source, request.target, data.ignore, shared=not aligning
        )
    name, reason = _choose(request, kind, columns)
    model = _make(name, request)
    print(f"Method: {name}, {reason}.")

    size = 0
    if kind == "images":
        side = min(map(images.typical_side, (request.source, request.target)))
        size = data.image_size or autoencoders.size_for(side, model.device)
    source, target = (_read(request, side, model, data, columns[side], size) for side in (0, 1))
    known = domains.read_pairs(request.pairs, source, target) if request.pairs else None
    if known:
        print(
            f"Known pairs: {len(known.rows)}, covering {known.coverage:.1f}% of the listed sources."
        )
    if kind in ("array", "table") and not getattr(model.settings, "standardise", True):
        _warn_of_scales(source.rows)

    with checkpoint.owned(
        request.output.with_name(f".{request.output.name}.checkpoints")
    ) as folder:
        model.checkpoints, rows = folder, [source.rows, target.rows]
        if kind == "images":
            channels = images.channels_needed(*rows)
            rows = [images.with_channels(pictures, channels) for pictures in rows]
            model.coders = (_pretrain(np.concatenate(rows), data, model, folder),) * 2
        model.fit(*rows, *([known.rows] if known else []))
        model.notes["input"] = {"kind": kind, "columns": columns}
        model.save(request.output)
    _report(model, rows)
    print(f"Saved {request.output}")


def _choose(request: Request, kind: str, columns: tuple[list[str], list[str]]) -> tuple[str, str]:
    if request.method:
        return request.method, "as asked"
    if request.pairs:
        return "procrustes", "because it can start from known pairs"
    if request.settings.get("cost", "euclidean") != "euclidean" or {"p", "weights"} & set(
        request.settings
    ):
        return "matching", "because it takes any cost"
    if kind == "words":
        return "procrustes", "because these are word vectors"
    if kind == "images":
        return "matching", "a flow between the codes of an autoencoder, because these are images"
    paths, glimpse = (request.source, request.target), Selection(1000, leading=True)
    x, y = (domains.read(path, glimpse, columns=names).rows for path, names in zip(paths, columns))
    if x.shape[1] != y.shape[1]:
        return "procrustes", f"because the sides have {x.shape[1]} and {y.shape[1]} dimensions"
    lengths = np.linalg.norm(np.concatenate([x, y]).astype(float), axis=1)
    if x.shape[1] > 2 and lengths.any() and np.allclose(lengths[lengths > 0], 1, atol=0.01):
        return "procrustes", "because the rows have unit length, as two models' embeddings do"
    return "potential", "the optimal map, on the assumption that both sides share their coordinates"


def _make(name: str, request: Request) -> Map[Any]:
    kind = maps.method(name, "--method")
    settings = {k: v for k, v in request.settings.items() if k not in DataSettings.model_fields}
    fields = kind.settings_class.model_fields
    if "cost" not in fields and settings.pop("cost", "euclidean") != "euclidean":
        raise InputError(f"--cost: {name} takes no cost. Use --method matching or flow.")
    for key in set(settings) - set(fields):
        raise InputError(
            f"--set: for {name}, {unknown('key', key, [*fields, *DataSettings.model_fields])}"
        )
    kind.settings_class.parse(settings, "--set")
    check_cost(cost := settings.get("cost", "euclidean"), "--cost")
    if ":" in cost:
        find_cost(cost, "--cost")
    if request.pairs and not getattr(kind, "takes_pairs", False):
        raise InputError(f"--pairs: {name} does not use known pairs. Use --method procrustes.")
    return kind(seed=request.seed, device=request.device, **settings)


def _read(
    request: Request, side: int, model: Map[Any], data: DataSettings, columns: list[str], size: int
) -> Sample:
    path = (request.source, request.target)[side]
    selection = Selection(
        data.max_rows, seed=request.seed, also=domains.paired_rows(request.pairs, side)
    )
    if isinstance(model, Aligner):
        selection = replace(selection, count=model.settings.rows, leading=True)
    if request.pairs and domains.kind_of(path) == "words":
        selection = replace(selection, count=max(selection.count, PAIRED_WORDS))
    sample = domains.read(path, selection, columns=columns, size=size)
    count, shape = len(sample.rows), " × ".join(map(str, sample.rows.shape[1:]))
    if count < FEWEST_ROWS:
        raise InputError(f"{path}: {count} samples, but fitting needs at least {FEWEST_ROWS}.")
    share = f" of {sample.total}" if count < sample.total else ""
    print(f"{SIDES[side].title()}: {count}{share} samples of size {shape} from {path}")
    if columns:
        more = f" and {len(columns) - 50} more" if len(columns) > 50 else ""
        print(f"  Fitted columns: {', '.join(columns[:50])}{more}")
    if isinstance(model, Aligner) and (zeros := int((~sample.rows.any(1)).sum())):
        log.warning("%s: %d all-zero rows are left out", path, zeros)
    return sample


def _warn_of_scales(rows: np.ndarray) -> None:
    spreads = rows[:2000].std(0, dtype=float)
    spreads = spreads[spreads > 0]
    if len(spreads) and spreads.max() > 100 * spreads.min():
        log.warning(
            "the columns' spreads differ by a factor of %.0f, so the widest decide the map. "
            "If their units are unrelated, add --set standardise=true",
            spreads.max() / spreads.min(),
        )


def _pretrain(
    pictures: np.ndarray, data: DataSettings, model: Map[Any], folder: Path
) -> autoencoders.Autoencoder:
    values = autoencoders.settings_for(len(pictures)) | data.autoencoder
    settings = autoencoders.AutoencoderSettings.parse(values, "--set autoencoder")
    print(f"Autoencoder: {_listed(settings)}")
    identity = settings.model_dump(), model.seed, model.device.type
    key = checkpoint.fingerprint(torch.from_numpy(pictures), *identity)
    run = Run(model.seed, str(model.device), folder / key)
    autoencoder = autoencoders.Autoencoder.fit(pictures, settings, run)
    some = pictures[:: len(pictures) // 500 + 1]
    error = np.mean(
        (autoencoder.decode(autoencoder.encode(some)).cpu().numpy() / 255 - some / 255) ** 2
    )
    print(f"  Its reconstructions reach {-10 * np.log10(error + 1e-10):.1f} dB.")
    return autoencoder


def _report(model: Map[Any], rows: list[np.ndarray]) -> None:
    print(f"Settings: {_listed(model.settings)}")
    if isinstance(model, Aligner):
        x, y = model.encode(rows[0], 0), model.encode(rows[1], 1)
        if not (summary := model.notes.get("verdict")):
            verdict = model.judge(x, y)
            summary = vars(verdict) | {"reliable": verdict.reliable}
    else:
        print("On the rows that were fitted:")
        some = [side[:: len(side) // 3000 + 1] for side in rows]
        summary = summarise(model, model.encode(some[0], 0), model.encode(some[1], 1))
    print(render(summary))
    if not summary["reliable"]:
        log.warning(doubt(model))


def _listed(settings: Settings) -> str:
    values = settings.model_dump().items()
    return " ".join(
        f"{key}={value}" for key, value in values if value is not None and key != "weights"
    )
