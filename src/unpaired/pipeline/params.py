"""Reading params.yaml, and resolving it for one scale. This needs no torch."""

import itertools
import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.pipeline import schema
from unpaired.pipeline.schema import SCALES, Celeba, Dataset, Experiment, Files, Scale, Top

PARAMS = Path("params.yaml")
SPLITTING = ("dataset", "method", "parts", "seeds", "settings", "timed", "unsupervised")
FOLDERS = {"source": "trainA", "target": "trainB", "source_test": "testA", "target_test": "testB"}
PARSED: dict[bytes, Any] = {}


@dataclass(frozen=True)
class Params:
    """Every entry that exists at `scale`, whatever its group.

    A sweep over a key in `SPLITTING` makes an experiment of each value. `origins` has each
    experiment's entry in the file, and its values of those keys.
    """

    scale: Scale
    top: Top
    datasets: dict[str, Dataset]
    experiments: dict[str, Experiment]
    origins: dict[str, tuple[str, dict[str, Any]]]

    def chosen(self) -> dict[str, Experiment]:
        """The experiments of the groups that are switched on, and of datasets with no group."""
        groups = [*self.top.groups, None]
        return {
            n: e for n, e in self.experiments.items() if self.datasets[e.dataset].group in groups
        }

    def watched(self, section: str, name: str, fields: Container[str]) -> dict[str, Any]:
        """What the file says of these fields of an entry at this scale, under DVC's dotted keys.

        A stage that listed the whole entry would train again for a note, or for another scale.
        """
        entry, path = getattr(self.top, section)[name], f"{section}.{name}"
        places = {path: entry, f"{path}.{self.scale}": entry.get(self.scale, {})}
        return {f"{p}.{key}": own[key] for p, own in places.items() for key in own if key in fields}

    def rivals(self, experiment: str) -> list[str]:
        """The methods that share this experiment's entry, if it sweeps over methods."""
        entry = self.origins[experiment][0]
        points = (point for origin, point in self.origins.values() if origin == entry)
        return sorted({point["method"] for point in points if "method" in point})


def parse(content: bytes) -> Any:
    """Once for a whole run, though DVC asks for it six times in each stage."""
    if content not in PARSED:
        PARSED[content] = YAML(typ="safe", pure=True).load(content)
    return PARSED[content]


def read() -> tuple[Params, list[Params]]:
    """The parameters at the chosen scale, and at all scales. `checking` does the methods' part."""
    try:
        values = parse(PARAMS.read_bytes())
        if not isinstance(values, dict):
            raise InputError("it must hold the keys scale, groups, datasets and experiments.")
        top = Top.parse(values)
        scales = [_resolve(top, scale) for scale in SCALES]
        known = {dataset.group for one in scales for dataset in one.datasets.values()} - {None}
        if absent := sorted(set(top.groups) - known):
            raise InputError(f"groups: {unknown('group', absent[0], known)}")
    except (InputError, YAMLError) as error:
        raise InputError(f"{PARAMS}: {error}") from None
    return scales[SCALES.index(top.scale)], scales


def variants(experiment: Experiment) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """For each point of the sweep: the swept values, and all the method's settings."""
    fixed = experiment.settings | ({"cost": experiment.cost} if experiment.cost else {})
    sweep = {key.removeprefix("settings."): values for key, values in experiment.sweep.items()}
    return [(point, fixed | point) for point in _points(sweep)]


def _points(sweep: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(sweep, values)) for values in itertools.product(*sweep.values())]


def _resolve(top: Top, scale: Scale) -> Params:
    params = Params(scale, top, {}, {}, {})
    datasets = params.datasets
    for name, entry in top.datasets.items():
        if values := _at_scale(entry, scale, f"datasets.{name}"):
            datasets[name] = _dataset(values, f"datasets.{name}")
    owners = [n for n, d in datasets.items() if isinstance(d, Celeba) and not d.networks_from]
    for name, dataset in datasets.items():
        if isinstance(dataset, Celeba) and dataset.networks_from:
            if dataset.networks_from not in owners:
                problem = unknown("dataset", dataset.networks_from, owners)
                raise InputError(f"datasets.{name}.networks_from: {problem}")
            framing = datasets[dataset.networks_from].model_dump(include={"size", "crop"})
            datasets[name] = dataset.replace(**framing)
    for origin, entry in top.experiments.items():
        path = f"experiments.{origin}"
        if not (values := _at_scale(entry, scale, path)):
            continue
        for name, point, experiment in _split(origin, values, path):
            if experiment.dataset not in top.datasets:
                problem = unknown("dataset", experiment.dataset, top.datasets)
                raise InputError(f"{path}.dataset: {problem}")
            if point and (name in params.experiments or name in top.experiments):
                raise InputError(f"{path}.sweep: two experiments would be called {name}.")
            if experiment.dataset in datasets:
                params.experiments[name], params.origins[name] = experiment, (origin, point)
    return params


def _split(
    name: str, values: dict[str, Any], path: str
) -> Iterator[tuple[str, dict[str, Any], Experiment]]:
    """The name, the point and the experiment for each combination of the swept `SPLITTING` keys."""
    sweep = Experiment.parse({"dataset": name} | values, path).sweep
    probes = "probe" in sweep and all(value in schema.PROBES for value in sweep["probe"])
    outer = {k: v for k, v in sweep.items() if k in SPLITTING or (k == "probe" and probes)}
    for point in _points(outer):
        own = values | {"sweep": {key: sweep[key] for key in sweep if key not in outer}}
        words = (
            f"{key}{outer[key].index(value) + 1}" if isinstance(value, dict | list) else str(value)
            for key, value in point.items()
        )
        full = re.sub(r"[^\w-]", "_", "-".join([name, *words]), flags=re.ASCII)
        yield full, point, Experiment.parse(_merged(own, point), path)


def _at_scale(entry: Mapping[str, Any], scale: Scale, path: str) -> dict[str, Any] | None:
    only, changes = entry.get("only", SCALES), entry.get(scale, {})
    if not isinstance(only, list | tuple) or not all(name in SCALES for name in only):
        raise InputError(f"{path}.only: must be a list of scales. Allowed: {', '.join(SCALES)}")
    if not isinstance(changes, dict):
        raise InputError(f"{path}.{scale}: must hold the keys that differ at this scale.")
    common = {key: value for key, value in entry.items() if key not in SCALES}
    return _merged(common | {"only": [scale]}, changes) if scale in only else None


def _merged(values: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(values)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both else value
    return merged


def _dataset(values: dict[str, Any], path: str) -> Dataset:
    kind, kinds = str(values.get("kind")), schema.KINDS
    if kind not in kinds and ":" not in kind:
        raise InputError(f"{path}.kind: {unknown('kind', kind, [*kinds, 'module:function'])}")
    dataset = kinds.get(kind, schema.Made).parse(values, path)
    if not isinstance(dataset, Files):
        return dataset
    ignored = {"ignore": dataset.ignore} if dataset.ignore else {}
    dataset = dataset.replace(reading=dataset.reading | ignored)
    if dataset.folder:  # CycleGAN's layout.
        places = {key: Path(dataset.folder, name) for key, name in FOLDERS.items()}
        found = {k: p.as_posix() for k, p in places.items() if p.is_dir() or "test" not in k}
        dataset = dataset.replace(**found)
    if problem := dataset.conflict():
        raise InputError(f"{path}: {problem}")
    return dataset
