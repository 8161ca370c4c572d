"""From parameters to jobs: which stages there are, and what each reads and writes."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from unpaired.core.errors import InputError
from unpaired.experiments.job import Job
from unpaired.experiments.own import TESTED
from unpaired.pipeline.params import Params, shown, variants
from unpaired.pipeline.schema import (
    AUTO,
    SCALES,
    Celeba,
    Dataset,
    DigitSwap,
    Experiment,
    Files,
    ImageDataset,
    Made,
    Photographs,
)

FAMILIES = "unpaired.experiments"
PIXELS = "pixels"  # The method for pictures that needs no autoencoder.
CLOSED_FORMS = ("barycentric", "identity", "linear", "mean_shift", "supervised")
CHOSEN_BY_FIT = ("barycentric", "matching", "mean_shift", PIXELS, "potential", "procrustes")
NOT_OF_THE_DATA = {"only", *SCALES, "group", "autoencoder", "judge", "report", "metrics"}
DOWNLOADED = ("pairs", "words", "wikipedia_only")
OF_FILES = "reading use ignore labels paired pair_on by to balanced".split()
OF_RUNS = ["dataset", "method", "sweep", "seeds", "parts"]
COLUMNS = "data experiment note reliable scale score seconds seed seeds value".split()


class Plan:
    """The jobs for some experiments at one scale, each after those that it needs."""

    def __init__(self, params: Params, experiments: dict[str, Experiment]) -> None:
        self.params, self.experiments = params, experiments
        self.data, self.results = Path("data", params.scale), Path("results", params.scale)
        self.tables: dict[str, list[str]] = {}
        for name, experiment in experiments.items():
            members = self.tables.setdefault(experiment.table or experiment.dataset, [])
            if members and self._dataset(members[0]).family != self._dataset(name).family:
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
        keys: dict[str, Any],
        inputs: dict[str, Path],
        outputs: dict[str, Path],
        *modules: str,
    ) -> Job:
        top, gpu = self.params.top, self._suits_a_gpu(rule, subject)
        used = ["device"] * gpu + ["seed"] * ("seed" in options or "runs" in options)
        keys = top.model_dump(include=set(used), exclude_unset=True) | keys
        device, code = top.device if gpu else "cpu", list(dict.fromkeys(modules))
        return Job(rule, self.params.scale, subject, options, inputs, outputs, code, device, keys)

    def _suits_a_gpu(self, rule: str, subject: str) -> bool:
        """Maps in closed form gain nothing from one, and nor do the scores of made-up points."""
        if rule == "train":
            return self.experiments[subject].method not in CLOSED_FORMS
        if rule == "evaluate":
            return self._dataset(subject).family != "known"
        return rule in ("pretrain", "judge", "encode")

    def _dataset(self, experiment: str) -> Dataset:
        return self.params.datasets[self.experiments[experiment].dataset]

    def _networks(self, name: str) -> dict[str, Path]:
        """The pretrained networks of a dataset; none unless it is of images."""
        dataset = self.params.datasets[name]
        folder = self.results / "networks" / (getattr(dataset, "networks_from", None) or name)
        networks = {role: folder / role for role in ("autoencoder", "judge")}
        if isinstance(dataset, Files) and _holds_pictures(dataset):
            methods = {e.method for e in self.experiments.values() if e.dataset == name}
            return {"autoencoder": networks["autoencoder"]} if methods - {PIXELS, AUTO} else {}
        return networks if isinstance(dataset, ImageDataset) else {}

    def _dataset_jobs(self, name: str) -> Iterator[Job]:
        def keys(*fields: str, of: str = name) -> dict[str, Any]:
            return self.params.written("datasets", of, fields)

        dataset, seed = self.params.datasets[name], self.params.top.seed
        module = (
            f"{FAMILIES}.{dataset.family}.{'files' if isinstance(dataset, Made) else dataset.kind}"
        )
        folder = self.data / "datasets" / name
        options: dict[str, Any] = dataset.model_dump(mode="json", exclude=NOT_OF_THE_DATA)
        owner, inputs = getattr(dataset, "networks_from", None) or name, _own_files(dataset)
        if owner != name:
            yield from (job for job in self._dataset_jobs(owner) if job.rule != "encode")
        if dataset.downloads or (isinstance(dataset, DigitSwap) and dataset.digits == "mnist"):
            inputs["files"] = self.data / "downloads" / owner
            wanted = {key: options[key] for key in DOWNLOADED if key in options}
            if owner == name:
                yield self._job("download", name, wanted, keys(*wanted), {}, dict(inputs), module)
        used, modules = (
            keys(*options) | keys("size", "crop", of=owner),
            [module, *_code(dataset.kind)],
        )
        outputs = {"dataset": folder}
        yield self._job("dataset", name, options | {"seed": seed}, used, inputs, outputs, *modules)

        networks, pool = self._networks(name), {"images": folder / "all" / "pool.npy"}
        for role, path in networks.items() if owner == name else ():
            options = {"seed": seed, "settings": getattr(dataset, role)}
            if role == "judge":
                labels = {"labels": folder / "all" / "pool_labels.npy"}
                yield self._job("judge", name, options, keys(role), pool | labels, {role: path})
            else:
                options["choose"] = isinstance(dataset, Files)
                yield self._job("pretrain", name, options, keys(role), pool, {role: path})
        if isinstance(dataset, ImageDataset):
            inputs = {"dataset": folder, "autoencoder": networks["autoencoder"]}
            yield self._job("encode", name, {}, {}, inputs, {"codes": self.data / "codes" / name})

    def _runs(self, name: str) -> list[dict[str, Any]]:
        experiment, first = self.experiments[name], self.params.top.seed
        outer = {k: v for k, v in self.params.origins[name][1].items() if k not in OF_RUNS}
        runs = [
            {
                "name": "-".join([part, *map(_file_name, point.items()), f"seed={seed}"]),
                "part": part,
                "sweep": {
                    k + "_setting" * (k in COLUMNS): shown(v) for k, v in (outer | point).items()
                },
                "settings": point,
                "seed": seed,
            }
            for part in experiment.parts or self._dataset(name).parts()
            for point, _ in variants(experiment)
            for seed in range(first, first + experiment.seeds)
        ]
        if len({run["name"] for run in runs}) < len(runs):
            raise InputError(
                f"params.yaml: experiments.{name}: a part or a swept value is repeated."
            )
        return runs

    def _experiment_jobs(self, name: str) -> Iterator[Job]:
        def keys(of_experiment: Iterable[str], of_dataset: Iterable[str]) -> dict[str, Any]:
            own = self.params.written("experiments", name, [*OF_RUNS, *of_experiment])
            return own | self.params.written("datasets", experiment.dataset, of_dataset)

        experiment, dataset, runs = self.experiments[name], self._dataset(name), self._runs(name)
        networks, method = self._networks(experiment.dataset), experiment.method
        folder, models = self.data / "datasets" / experiment.dataset, self.results / "models" / name
        family, files = f"{FAMILIES}.{dataset.family}", _own_files(dataset)
        many = isinstance(dataset, Files) and bool(dataset.by or dataset.domains)
        names = CHOSEN_BY_FIT if method == AUTO else [method, *["mean_shift"] * many]
        code = [part for n in names for part in _code(n) or [f"unpaired.maps.{n}"]]
        costs = [part for _, s in variants(experiment) for part in _code(str(s.get("cost")))]
        common: dict[str, Any] = {"method": method}
        options: dict[str, Any] = {"runs": runs, "timed": experiment.timed}
        options["settings"] = variants(experiment.replace(sweep={}))[0][1]
        options["rivals"] = self.params.rivals(name)
        inputs, tested = {"dataset": folder}, dict[str, Path]()
        if isinstance(dataset, Files):
            common["data"] = dataset.model_dump(include=set(OF_FILES))
            coded = method != PIXELS and (isinstance(dataset, Made) or _holds_pictures(dataset))
            given = {"max_rows": "max_rows"} | {"size": "image_size", "autoencoder": "autoencoder"}
            options["defaults"] = {
                setting: getattr(dataset, key)
                for key, setting in given.items()
                if key in dataset.model_fields_set
                and (key == "max_rows" or (coded and not networks))
            }
            options["unsupervised"] = experiment.unsupervised
            inputs |= {role: path for role, path in files.items() if role not in TESTED}
            tested = {
                role: path for role, path in files.items() if role not in ("pairs", "queries")
            }
        elif not isinstance(dataset, Photographs):
            inputs = tested = {
                "codes": self.data / "codes" / experiment.dataset if networks else folder
            }
        if isinstance(dataset, DigitSwap):
            options["probe"] = experiment.probe
        if networks and method not in (PIXELS, AUTO):
            inputs = inputs | {"autoencoder": networks["autoencoder"]}
        of_files = [*OF_FILES, "max_rows"] * isinstance(dataset, Files)
        used = keys(["cost", "settings", "probe", "timed", "unsupervised"], of_files)
        outputs = {"models": models, "curves": self.results / "curves" / f"{name}.csv"}
        outputs["times"] = self.results / "times" / f"{name}.json"
        modules = f"{family}.training", *code, *costs
        yield self._job("train", name, common | options, used, inputs, outputs, *modules)

        options = {"runs": [{key: run[key] for key in run if key != "settings"} for run in runs]}
        options["label"] = self._label(name)
        options |= {"dataset": experiment.dataset, "metrics": dataset.metrics}
        options["baseline"] = self._gives_baseline(name)
        if isinstance(dataset, Celeba):
            options |= {"report": dataset.report, "directions": experiment.rows}
        used = keys(["label", "rows"], ["metrics", "report", *of_files])
        inputs = {"dataset": folder, **tested, "models": models}
        inputs |= {role: path for role, path in networks.items() if role == "judge"}
        outputs = {"scores": self.results / "scores" / name}
        outputs["metrics"] = self.results / "metrics" / f"{name}.json"
        modules = f"{family}.scores", *code, *(part for m in dataset.metrics for part in _code(m))
        yield self._job("evaluate", name, common | options, used, inputs, outputs, *modules)

    def _label(self, name: str) -> str | None:
        experiment = self.experiments[name]
        if experiment.label and self.params.rivals(name):
            return f"{experiment.label} {experiment.method}"
        return experiment.label

    def _gives_baseline(self, name: str) -> bool:
        """A table's first experiment on a dataset also scores no map, unless one is `identity`."""
        own = self.experiments[name]
        members = self.tables[own.table or own.dataset]
        alike = [n for n in members if self.experiments[n].dataset == own.dataset]
        return name == alike[0] and all(self.experiments[n].method != "identity" for n in alike)

    def _closing_jobs(self) -> Iterator[Job]:
        def kept(names: list[str], **endings: str) -> dict[str, Path]:
            return {
                f"{role} {name}": self.results / role / f"{name}{ending}"
                for name in names
                for role, ending in endings.items()
            }

        top = self.params.top
        gathered: dict[str, Path] = {}
        for table, names in self.tables.items():
            datasets = [self._dataset(name) for name in names]
            extra = [name.lower() for one in datasets for name in getattr(one, "report", ())]
            extra += [name.partition(":")[2] for one in datasets for name in one.metrics]
            options: dict[str, Any] = {"experiments": names, "family": datasets[0].family}
            options |= {"columns": top.columns.get(table), "extra": list(dict.fromkeys(extra))}
            options["notes"] = {name: self.experiments[name].note for name in names}
            keys = {f"columns.{table}": top.columns[table]} if table in top.columns else {}
            for name in names:
                keys |= self.params.written("experiments", name, ["note", "table"])
            endings = {"table": ".csv", "seeds": ".seeds.csv", "latex": ".tex"}
            files = {role: self.results / "tables" / (table + end) for role, end in endings.items()}
            inputs = kept(names, scores="", times=".json")
            yield self._job("tables", table, options, keys, inputs, files)

            folder = {"figures": self.results / "figures" / table}
            module = f"{FAMILIES}.{datasets[0].family}.figures"
            inputs = kept(names, scores="", times=".json", curves=".csv")
            yield self._job("figures", table, {"experiments": names}, {}, inputs, folder, module)
            gathered |= {f"{r} {table}": p for r, p in (files | folder).items() if r != "latex"}

        used = {e.dataset: self.params.datasets[e.dataset] for e in self.experiments.values()}
        gathered |= {f"dataset {name}": self.data / "datasets" / name for name in used}
        parameters = {
            section: {
                name: entry.model_dump(mode="json", exclude={"only"}, exclude_defaults=True)
                for name, entry in entries.items()
            }
            for section, entries in (("datasets", used), ("experiments", self.experiments))
        }
        options = {"tables": list(self.tables), "parameters": {"seed": top.seed, **parameters}}
        yield self._job(
            "report", "all", options, {}, gathered, {"report": self.results / "report.html"}
        )


def _own_files(dataset: Dataset) -> dict[str, Path]:
    paths = dataset.paths() if isinstance(dataset, Files) else {}
    return {role: Path(name).expanduser() for role, name in paths.items()}


def _holds_pictures(dataset: Files) -> bool:
    """By the files, or by the keys while a stage or `dvc pull` has yet to bring them."""
    if (source := _own_files(dataset).get("source")) is None or source.is_file():
        return False
    if not source.exists():
        return bool({"folder", "size", "autoencoder"} & dataset.model_fields_set)
    from unpaired.formats import open_input

    return open_input(source).holds_pictures


def _code(name: str) -> list[str]:
    """The user's module, if `name` is `module:member`."""
    return [name.partition(":")[0].removesuffix(".py")] if ":" in name else []


def _file_name(item: tuple[str, Any]) -> str:
    return re.sub(r"[^\w.+=-]", "_", f"{item[0]}={shown(item[1])}")
