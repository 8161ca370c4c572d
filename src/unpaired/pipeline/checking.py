"""The checks of params.yaml that need torch, or the user's own code."""

from typing import Any

from unpaired import maps
from unpaired.autoencoder.model import AutoencoderSettings
from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.experiments.judge import JudgeSettings
from unpaired.experiments.training import taken_by
from unpaired.fitting.options import DataSettings, take
from unpaired.formats import Reading
from unpaired.pipeline.params import PARAMS, Params, variants
from unpaired.pipeline.schema import AUTO, Dataset, Files, Made
from unpaired.transport import costs
from unpaired.transport.plugins import find


def check(current: Params, scales: list[Params]) -> None:
    """Every entry at every scale. The user's own code is imported only where it will run."""
    chosen = current.chosen()
    try:
        for params in scales:
            running = chosen if params is current else {}
            for name, dataset in params.datasets.items():
                used = any(experiment.dataset == name for experiment in running.values())
                _check_dataset(dataset, f"datasets.{name}", used=used)
            for name in params.experiments:
                _check_experiment(params, name, used=name in running)
        known = {e.table or e.dataset for p in scales for e in p.experiments.values()}
        if absent := sorted(current.top.columns.keys() - known):
            raise InputError(f"columns: {unknown('table', absent[0], known)}")
    except InputError as error:
        raise InputError(f"{PARAMS}: {error}") from None


def _check_dataset(dataset: Dataset, path: str, *, used: bool) -> None:
    AutoencoderSettings.parse(getattr(dataset, "autoencoder", {}), f"{path}.autoencoder")
    JudgeSettings.parse(getattr(dataset, "judge", {}), f"{path}.judge")
    Reading.parse(getattr(dataset, "reading", {}), f"{path}.reading")
    if not used:
        return
    for name in dataset.metrics:
        find(name, f"{path}.metrics")
    if isinstance(dataset, Made):
        find(dataset.kind, f"{path}.kind")


def _check_experiment(params: Params, name: str, *, used: bool) -> None:
    experiment, path = params.experiments[name], f"experiments.{params.origins[name][0]}"
    dataset, rivals = params.datasets[experiment.dataset], params.rivals(name)
    if "probe" in experiment.model_fields_set and dataset.family != "digits":
        raise InputError(f"{path}.probe: this key is for the digit swap. Leave it out.")
    if absent := sorted(set(experiment.parts or ()) - set(dataset.parts())):
        raise InputError(f"{path}.parts: {unknown('part', absent[0], dataset.parts())}")
    if not isinstance(dataset, Files):
        if experiment.method == AUTO:
            raise InputError(f"{path}.method: this key is required, except for your own files.")
        if experiment.unsupervised:
            raise InputError(f"{path}.unsupervised: this key is for your own files.")
    if not used and ":" in "".join([experiment.method, *rivals]):
        return
    for rival in set(rivals) - {AUTO}:
        maps.method(rival, f"{path}.sweep.method")

    def parse(settings: dict[str, Any], where: str, swept: dict[str, Any]) -> None:
        own = taken_by(experiment.method, rivals, settings) | swept
        if isinstance(dataset, Files):
            Reading.parse(take(own, Reading), where)
            DataSettings.parse(take(own, DataSettings), where)
            own.pop("probe", None)
        if experiment.method != AUTO:  # Else the keys are known only once the rows are read.
            method = maps.method(experiment.method, f"{path}.method")
            if "cost" in own and "cost" not in method.settings_class.model_fields:
                raise InputError(f"{path}.cost: {method.name} takes no cost. Use matching or flow.")
            if method.space == "sphere" and dataset.family not in ("words", "own"):
                problem = f"{method.name} is for embeddings, not for {dataset.kind}"
                raise InputError(f"{path}.method: {problem}.")
            method.settings_class.parse(own, where)
        costs.check_name(cost := str(own.get("cost", "euclidean")), f"{path}.cost")
        if used and ":" in cost:
            find(cost, f"{path}.cost")

    if not (experiment.sweep and ":" in experiment.method):  # It may require a swept setting.
        parse(experiment.settings, f"{path}.settings", {})
    for point, settings in variants(experiment):
        parse(settings, f"{path}.sweep", point)
