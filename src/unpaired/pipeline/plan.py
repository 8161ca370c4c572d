"""From parameters to jobs: which stages there are, and what each reads and writes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unpaired import formats, maps
from unpaired.core.errors import InputError
from unpaired.experiments.job import Job
from unpaired.pipeline.params import Params, variants
from unpaired.pipeline.schema import (
    SCALES,
    Celeba,
    Dataset,
    DigitSwap,
    Experiment,
    Files,
    ImageDataset,
    Photographs,
)

FAMILIES = "unpaired.experiments"
PIXELS = "pixels"  # The method for pictures that needs no autoencoder.
OWN_FILES = ("source", "target", "source_test", "target_test", "pairs", "test_pairs")
READ = (Files, Photographs)  # The kinds that are read as a user's inputs are.
NOT_OF_THE_DATA = {"only", *SCALES, "group", "autoencoder", "judge", "report"}


class Plan:
    """The jobs for some experiments at one scale, each after those that it needs."""

    def __init__(self, params: Params, experiments: dict[str, Experiment]) -> None:
        self.params, self.experiments = params, experiments
        self.data, self.results = Path("data", params.scale), Path("results", params.scale)
        self.tables: dict[str, list[str]] = {}
        for name, experiment in experiments.items():
            members = self.tables.setdefault(experiment.table or experiment.dataset, [])
            if members and self._family(members[0]) != self._family(name):
                raise InputError(
                    f"experiments.{name}.table: {members[0]} has scores of another kind."
                )
            members.append(name)

    def jobs(self) -> list[Job]:
        used = [experiment.dataset for experiment in self.experiments.values()]
        jobs = [job for name in dict.fromkeys(used) for job in self._dataset_jobs(name)]
        jobs += [job for name in self.experiments for job in self._experiment_jobs(name)]
        return list({job.name: job for job in [*jobs, *self._closing_jobs()]}.values())

    def _job(
        self,
        rule: str,
        subject: str,
        options: dict[str, Any],
        inputs: dict[str, Path],
        outputs: dict[str, Path],
        *modules: str,
    ) -> Job:
        device = self.params.device if self._suits_a_gpu(rule, subject) else "cpu"
        scale = self.params.scale
        return Job(rule, scale, subject, options, inputs, outputs, list(modules), device)

    def _suits_a_gpu(self, rule: str, subject: str) -> bool:
        """Maps in closed form gain nothing from one, and nor do the scores of made-up points."""
        if rule == "train":
            method = maps.method(self.experiments[subject].method)
            return "steps" in method.settings_class.model_fields
        if rule == "evaluate":
            return self._family(subject) != "known"
        return rule in ("pretrain", "judge", "encode")

    def _family(self, experiment: str) -> str:
        return self.params.datasets[self.experiments[experiment].dataset].family

    def _networks(self, name: str) -> dict[str, Path]:
        """The pretrained networks of a dataset; none unless it is of images."""
        dataset = self.params.datasets[name]
        folder = self.results / "networks" / (getattr(dataset, "networks_from", None) or name)
        networks = {role: folder / role for role in ("autoencoder", "judge")}
        if isinstance(dataset, Files) and _holds_pictures(dataset):
            coded = any(e.dataset == name and e.method != PIXELS for e in self.experiments.values())
            return {"autoencoder": networks["autoencoder"]} if coded else {}
        return networks if isinstance(dataset, ImageDataset) else {}

    def _dataset_jobs(self, name: str) -> Iterator[Job]:
        dataset, seed = self.params.datasets[name], self.params.seed
        module, folder = (
            f"{FAMILIES}.{dataset.family}.{dataset.kind}",
            self.data / "datasets" / name,
        )
        options: dict[str, Any] = dataset.model_dump(mode="json", exclude=NOT_OF_THE_DATA)
        options["seed"] = seed
        owner, inputs = getattr(dataset, "networks_from", None) or name, {}
        if owner != name:
            yield from (job for job in self._dataset_jobs(owner) if job.rule != "encode")
        if dataset.downloads or (isinstance(dataset, DigitSwap) and dataset.digits == "mnist"):
            inputs["files"] = self.data / "downloads" / owner
            wanted: dict[str, Any] = {
                key: options[key] for key in ("pairs", "words", "wikipedia_only") if key in options
            }
            if owner == name:
                yield self._job("download", name, wanted, {}, dict(inputs), module)
        if isinstance(dataset, Files):
            inputs = _own_files(dataset, *OWN_FILES)
        outputs = {"dataset": folder}
        yield self._job("dataset", name, options, inputs, outputs, module, *_readers(dataset))

        networks, pool = self._networks(name), {"images": folder / "all" / "pool.npy"}
        for role, path in networks.items() if owner == name else ():
            options = {"seed": seed, "settings": getattr(dataset, role)}
            if role == "judge":
                labels = {"labels": folder / "all" / "pool_labels.npy"}
                yield self._job("judge", name, options, pool | labels, {role: path})
            else:
                options["choose"] = isinstance(dataset, Files)
                yield self._job("pretrain", name, options, pool, {role: path})
        if isinstance(dataset, ImageDataset):
            inputs = {"dataset": folder, "autoencoder": networks["autoencoder"]}
            yield self._job("encode", name, {}, inputs, {"codes": self.data / "codes" / name})

    def _experiment_jobs(self, name: str) -> Iterator[Job]:
        experiment = self.experiments[name]
        dataset, networks = (
            self.params.datasets[experiment.dataset],
            self._networks(experiment.dataset),
        )
        folder, models = self.data / "datasets" / experiment.dataset, self.results / "models" / name
        codes = self.data / "codes" / experiment.dataset if networks else folder
        family, readers = f"{FAMILIES}.{dataset.family}", _readers(dataset)
        runs: list[dict[str, Any]] = [
            {
                "name": "-".join([part, *(f"{k}={v}" for k, v in point.items()), f"seed={seed}"]),
                "part": part,
                "sweep": point,
                "settings": settings,
                "seed": seed,
            }
            for part in experiment.parts or dataset.parts()
            for point, settings in variants(experiment)
            for seed in range(self.params.seed, self.params.seed + experiment.seeds)
        ]
        method = f"unpaired.maps.{experiment.method}"
        costs = sorted({run["settings"].get("cost", "") for run in runs})
        users = [cost.partition(":")[0].removesuffix(".py") for cost in costs if ":" in cost]
        outputs = {"models": models, "curves": self.results / "curves" / f"{name}.csv"}
        options: dict[str, Any] = {"method": experiment.method, "runs": runs}
        options["timed"] = experiment.timed
        if isinstance(dataset, DigitSwap):
            options["probe"] = experiment.probe
        inputs, tested = {"codes": codes}, {"codes": codes}
        if isinstance(dataset, Files):
            options["data"] = dataset.model_dump(include={"reading", "use", "max_rows"})
            inputs = {"dataset": folder} | _own_files(dataset, "source", "target", "pairs")
            tested = _own_files(dataset, *(role for role in OWN_FILES if role != "pairs"))
        if networks and experiment.method != PIXELS:
            inputs["autoencoder"] = networks["autoencoder"]
        modules = f"{family}.training", method, *users, *readers
        yield self._job("train", name, options, inputs, outputs, *modules)

        options = {"runs": [{key: run[key] for key in run if key != "settings"} for run in runs]}
        options["label"] = experiment.label or experiment.method
        if isinstance(dataset, Celeba):
            options |= {"report": dataset.report, "directions": experiment.rows}
        inputs = {"dataset": folder, **tested, "models": models}
        inputs |= {role: path for role, path in networks.items() if role == "judge"}
        outputs = {
            "scores": self._scores(name),
            "metrics": self.results / "metrics" / f"{name}.json",
        }
        modules = f"{family}.scores", method, *readers
        yield self._job("evaluate", name, options, inputs, outputs, *modules)

    def _scores(self, experiment: str) -> Path:
        return self.results / "scores" / experiment

    def _closing_jobs(self) -> Iterator[Job]:
        notes = {name: experiment.note for name, experiment in self.experiments.items()}
        tables = {table: self.results / "tables" / f"{table}.csv" for table in self.tables}
        scores = {name: self._scores(name) for name in self.experiments}
        yield self._job("tables", "all", {"tables": self.tables, "notes": notes}, scores, tables)

        shown = {f"table {table}": path for table, path in tables.items()}
        for table, names in self.tables.items():
            inputs = {f"scores {name}": scores[name] for name in names}
            inputs |= {f"curves {name}": self.results / "curves" / f"{name}.csv" for name in names}
            shown[f"figures {table}"] = folder = self.results / "figures" / table
            module = f"{FAMILIES}.{self._family(names[0])}.figures"
            yield self._job(
                "figures", table, {"experiments": names}, inputs, {"figures": folder}, module
            )

        datasets = {e.dataset: self.params.datasets[e.dataset] for e in self.experiments.values()}
        shown |= {f"dataset {name}": self.data / "datasets" / name for name in datasets}
        parameters = {
            section: {
                name: entry.model_dump(mode="json", exclude={"only"}, exclude_defaults=True)
                for name, entry in entries.items()
            }
            for section, entries in (("datasets", datasets), ("experiments", self.experiments))
        }
        options = {
            "tables": list(self.tables),
            "parameters": {"seed": self.params.seed, **parameters},
        }
        yield self._job("report", "all", options, shown, {"report": self.results / "report.html"})


def _own_files(dataset: Files, *roles: str) -> dict[str, Path]:
    return {role: Path(name).expanduser() for role in roles if (name := getattr(dataset, role))}


def _holds_pictures(dataset: Files) -> bool:
    source = _own_files(dataset, "source")["source"]
    return source.is_dir() and formats.open_input(source).holds_pictures


def _readers(dataset: Dataset) -> list[str]:
    """The modules that read a user's files, which are imported by name."""
    names = [entry.partition(":")[0] for entry in formats.FORMATS if isinstance(dataset, READ)]
    return [f"unpaired.formats.{name}" for name in dict.fromkeys(names)]
