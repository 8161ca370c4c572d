"""Reading params.yaml, checking all of it, and resolving it for one scale."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from unpaired import maps
from unpaired.autoencoder.model import AutoencoderSettings
from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.experiments.judge import JudgeSettings
from unpaired.formats import Reading
from unpaired.pipeline.orders import PARAMS
from unpaired.pipeline.schema import KINDS, SCALES, Celeba, Dataset, Experiment, Files, Scale, Top
from unpaired.transport import costs


@dataclass(frozen=True)
class Params:
    """Every entry that exists at `scale`, whatever its group."""

    scale: Scale
    seed: int
    device: str
    groups: list[str]
    datasets: dict[str, Dataset]
    experiments: dict[str, Experiment]

    def chosen(self) -> dict[str, Experiment]:
        """The experiments of the groups that are switched on, and of datasets with no group."""
        groups = [*self.groups, None]
        return {
            n: e for n, e in self.experiments.items() if self.datasets[e.dataset].group in groups
        }

    def standing_alone(self, experiments: Iterable[str]) -> dict[str, Any]:
        """The content of a params.yaml that runs just these experiments, at this scale."""
        chosen = {name: self.experiments[name] for name in experiments}
        datasets = {e.dataset: self.datasets[e.dataset] for e in chosen.values()}
        entries = {
            section: {
                name: entry.model_dump(mode="json", exclude={"group"}, exclude_defaults=True)
                for name, entry in named.items()
            }
            for section, named in (("datasets", datasets), ("experiments", chosen))
        }
        top = {"scale": self.scale, "seed": self.seed, "device": self.device}
        return {**top, "groups": [], **entries}


def at(scale: Scale) -> Params:
    """The parameters at this scale, whichever params.yaml chooses."""
    return read()[1][SCALES.index(scale)]


def read() -> tuple[Params, list[Params]]:
    """The parameters at the chosen scale, and at all scales."""
    try:
        values = YAML(typ="safe").load(PARAMS)
        if not isinstance(values, dict):
            raise InputError("it must hold the keys scale, groups, datasets and experiments.")
        top = Top.parse(values)
        scales = [_resolve(top, scale) for scale in SCALES]
        known = {dataset.group for one in scales for dataset in one.datasets.values()} - {None}
        for group in set(top.groups) - known:
            raise InputError(f"groups: {unknown('group', group, known)}")
    except (InputError, YAMLError) as error:
        raise InputError(f"{PARAMS}: {error}") from None
    return scales[SCALES.index(top.scale)], scales


def write(values: Mapping[str, Any], folder: Path) -> None:
    YAML().dump(values, folder / PARAMS)


def variants(experiment: Experiment) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """For each point of the sweep: the swept values, and all the method's settings."""
    fixed = experiment.settings | ({"cost": experiment.cost} if experiment.cost else {})
    points = (dict(zip(experiment.sweep, p)) for p in itertools.product(*experiment.sweep.values()))
    return [(point, fixed | point) for point in points]


def _resolve(top: Top, scale: Scale) -> Params:
    datasets, experiments = {}, {}
    for name, entry in top.datasets.items():
        if values := _at_scale(entry, scale, f"datasets.{name}"):
            datasets[name] = _dataset(values, f"datasets.{name}")
    for name, dataset in datasets.items():
        if isinstance(dataset, Celeba) and dataset.networks_from:
            owners = [
                n for n, d in datasets.items() if isinstance(d, Celeba) and not d.networks_from
            ]
            if dataset.networks_from not in owners:
                problem = unknown("dataset", dataset.networks_from, owners)
                raise InputError(f"datasets.{name}.networks_from: {problem}")
            framing = datasets[dataset.networks_from].model_dump(include={"size", "crop"})
            datasets[name] = dataset.replace(**framing)
    for name, entry in top.experiments.items():
        path = f"experiments.{name}"
        if values := _at_scale(entry, scale, path):
            experiment = Experiment.parse(values, path)
            if experiment.dataset not in top.datasets:
                raise InputError(
                    f"{path}.dataset: {unknown('dataset', experiment.dataset, top.datasets)}"
                )
            if experiment.dataset in datasets:
                _check_experiment(experiment, datasets[experiment.dataset], path)
                experiments[name] = experiment
    return Params(scale, top.seed, top.device, top.groups, datasets, experiments)


def _at_scale(entry: Mapping[str, Any], scale: Scale, path: str) -> dict[str, Any] | None:
    only, changes = entry.get("only", SCALES), entry.get(scale, {})
    if not isinstance(only, list | tuple) or not all(name in SCALES for name in only):
        raise InputError(f"{path}.only: must be a list of scales. Allowed: {', '.join(SCALES)}")
    if not isinstance(changes, dict):
        raise InputError(f"{path}.{scale}: must hold the keys that differ at this scale.")
    if scale not in only:
        return None
    merged = {key: value for key, value in entry.items() if key not in SCALES} | {"only": [scale]}
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both else value
    return merged


def _dataset(values: dict[str, Any], path: str) -> Dataset:
    if (kind := str(values.get("kind"))) not in KINDS:
        raise InputError(f"{path}.kind: {unknown('kind', kind, KINDS)}")
    dataset = KINDS[kind].parse(values, path)
    AutoencoderSettings.parse(values.get("autoencoder", {}), f"{path}.autoencoder")
    JudgeSettings.parse(values.get("judge", {}), f"{path}.judge")
    if not isinstance(dataset, Files):
        return dataset
    ignored = {"ignore": dataset.ignore} if dataset.ignore else {}
    Reading.parse(dataset.reading, f"{path}.reading")
    dataset = dataset.replace(reading=dataset.reading | ignored)
    if dataset.folder:  # CycleGAN's layout.
        layout = {
            "source": "trainA",
            "target": "trainB",
            "source_test": "testA",
            "target_test": "testB",
        }
        places = {key: Path(dataset.folder, name) for key, name in layout.items()}
        found = {k: p.as_posix() for k, p in places.items() if p.is_dir() or "test" not in k}
        dataset = dataset.replace(**found)
    if not (dataset.source and dataset.target) or bool(dataset.source_test) != bool(
        dataset.target_test
    ):
        raise InputError(
            f"{path}: give folder, or source and target; and both test sets or neither."
        )
    return dataset


def _check_experiment(experiment: Experiment, dataset: Dataset, path: str) -> None:
    method = maps.method(experiment.method, f"{path}.method")
    if experiment.cost and "cost" not in method.settings_class.model_fields:
        raise InputError(f"{path}.cost: {method.name} takes no cost. Use matching or flow.")
    if issubclass(method, maps.Aligner) and dataset.family not in ("words", "own"):
        raise InputError(f"{path}.method: {method.name} is for embeddings, not for {dataset.kind}.")
    if "probe" in experiment.model_fields_set and dataset.family != "digits":
        raise InputError(f"{path}.probe: this key is for the digit swap. Leave it out.")
    method.settings_class.parse(experiment.settings, f"{path}.settings")
    for _, settings in variants(experiment):
        method.settings_class.parse(settings, f"{path}.sweep")
        costs.check_name(settings.get("cost", "euclidean"), f"{path}.cost")
    for part in set(experiment.parts or ()) - set(dataset.parts()):
        raise InputError(f"{path}.parts: {unknown('part', part, dataset.parts())}")
