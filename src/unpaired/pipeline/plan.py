"""From parameters to jobs: which stages there are, and what each reads and writes."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from unpaired.core.errors import InputError
from unpaired.experiments.job import Job
from unpaired.experiments.own import TESTED
from unpaired.pipeline import schema
from unpaired.pipeline.params import Params, variants
from unpaired.pipeline.schema import AUTO, SCALES, Dataset, Experiment, Files, ImageDataset

PIXELS = "pixels"  # The method for pictures that needs no autoencoder.
CLOSED_FORMS = "barycentric identity linear local mean_shift regression scale supervised".split()
NOT_OF_THE_DATA = {*SCALES, *"only group autoencoder autoencoders judge report metrics".split()}
DOWNLOADED = ("pairs", "words", "wikipedia_only")
OF_FILES = set("reading use ignore labels paired pair_on by to balanced keep".split())
OF_A_FIT = "dataset method cost probe settings sweep seeds parts timed unsupervised".split()
COLUMNS = "data experiment note reliable scale score seconds seed seeds value".split()

Paths = dict[str, Path]  # By role.


class Plan:
    """The jobs for some experiments at one scale, each after those that it needs."""

    def __init__(self, params: Params, experiments: dict[str, Experiment]) -> None:
        self.params, self.experiments = params, experiments
        self.datasets = {e.dataset: params.datasets[e.dataset] for e in experiments.values()}
        self.data, self.results = Path("data", params.scale), Path("results", params.scale)
        self.pretrained = {name: self._pretrained(name) for name in self.datasets}
        self.tables: dict[str, list[str]] = {}
        for name, experiment in experiments.items():
            members = self.tables.setdefault(experiment.table or experiment.dataset, [])
            members.append(name)
            if self._dataset(members[0]).family != self._dataset(name).family:
                problem = f"{members[0]} has scores of another kind"
                raise InputError(f"experiments.{name}.table: {problem}.")

    def jobs(self) -> list[Job]:
        jobs = [job for name in self.datasets for job in self._dataset_jobs(name)]
        jobs += [make(name) for name in self.experiments for make in (self._train, self._evaluate)]
        jobs += [job for table in self.tables for job in self._table_jobs(table)]
        return list({job.name: job for job in [*jobs, self._report()]}.values())

    def _job(
        self,
        rule: str,
        subject: str,
        options: dict[str, Any],
        inputs: Paths,
        outputs: Paths,
        module: str = "",
        names: Iterable[str] = (),
        gpu: bool = False,
    ) -> Job:
        """Those `names` of methods, costs and so on that are `module:member` are its plug-ins."""
        top, scale = self.params.top, self.params.scale
        used = ["device"] * gpu + ["seed"] * ("seed" in options or rule == "train")
        keys = top.model_dump(include=set(used), exclude_unset=True)
        if rule == "train":
            keys |= self.params.watched("experiments", self.params.origins[subject][0], OF_A_FIT)
        elif rule in ("dataset", "pretrain", "judge"):
            keys |= self.params.watched("datasets", subject, {*options, *outputs})
        plugins = sorted({name for name in names if ":" in name})
        device = top.device if gpu else "cpu"
        return Job(rule, scale, subject, options, inputs, outputs, module, plugins, device, keys)

    def _dataset(self, experiment: str) -> Dataset:
        return self.datasets[self.experiments[experiment].dataset]

    def _networks(self, name: str) -> Paths:
        """The pretrained networks of a dataset; none unless it is of images."""
        dataset = self.params.datasets[name]
        folder = self.results / "networks" / (getattr(dataset, "networks_from", None) or name)
        methods = {e.method for e in self.experiments.values() if e.dataset == name}
        if isinstance(dataset, Files) and methods - {PIXELS, AUTO} and dataset.holds_pictures():
            return {"autoencoder": folder / "autoencoder"}
        roles = ("autoencoder", "judge") if isinstance(dataset, ImageDataset) else ()
        return {role: folder / role for role in roles}

    def _pretrained(self, name: str) -> list[str]:
        """The models that a dataset's experiments on photographs may need: `auto` is the critic's
        default, and `judge` scores zebras."""
        dataset = self.params.datasets[name]
        coded = {"size", "autoencoder"} & dataset.model_fields_set
        pictures = isinstance(dataset, Files) and not coded and dataset.holds_pictures()
        critics = {
            str(settings.get("critic", "auto"))
            for e in self.experiments.values()
            if e.dataset == name and (e.method == PIXELS or (e.method == AUTO and pictures))
            for _, settings in variants(e)
            if settings.get("steps") != 0
        }
        judge = ["judge"] * (getattr(dataset, "collection", "") == "horse2zebra")
        return sorted(c for c in critics - {"none"} if c == "auto" or not Path(c).is_dir()) + judge

    def _dataset_jobs(self, name: str) -> Iterator[Job]:
        dataset, seed = self.params.datasets[name], self.params.top.seed
        folder, module = self.data / "datasets" / name, dataset.module
        options = dataset.model_dump(mode="json", exclude=NOT_OF_THE_DATA) | {"seed": seed}
        owner, inputs = getattr(dataset, "networks_from", None) or name, dataset.paths()
        if owner != name:
            yield from (job for job in self._dataset_jobs(owner) if job.rule != "encode")
        if dataset.downloads or options.get("digits") == "mnist":
            inputs["files"] = self.data / "downloads" / owner
            if owner == name:
                wanted = {key: options[key] for key in DOWNLOADED if key in options}
                yield self._job("download", name, wanted, {}, inputs, module)
        if models := self.pretrained.get(name):
            files = {"files": self.data / "downloads" / name}
            yield self._job("download", name, {"models": models}, {}, files)
        outputs = {"dataset": folder}
        yield self._job("dataset", name, options, inputs, outputs, module, [dataset.kind])

        networks = self._networks(name)
        trained_here = networks if owner == name else {}
        draws = {"autoencoders": getattr(dataset, "autoencoders", 1)}
        for role, path in trained_here.items():
            options = {"seed": seed, "settings": getattr(dataset, role)}
            rule, inputs = "pretrain", {"images": folder / "all" / "pool.npy"}
            if role == "judge":
                rule, inputs["labels"] = "judge", folder / "all" / "pool_labels.npy"
            else:
                options |= draws | {"choose": isinstance(dataset, Files)}
            yield self._job(rule, name, options, inputs, {role: path}, gpu=True)
        if isinstance(dataset, ImageDataset):
            inputs = {"dataset": folder, "autoencoder": networks["autoencoder"]}
            codes = {"codes": self.data / "codes" / name}
            yield self._job("encode", name, draws, inputs, codes, gpu=True)

    def _runs(self, name: str) -> list[dict[str, Any]]:
        """One for each part of the dataset, point of the sweep and seed."""
        experiment, first = self.experiments[name], self.params.top.seed
        outer = self.params.origins[name][1]
        outer = {k: v for k, v in outer.items() if k not in ("dataset", "method", "seeds", "parts")}
        runs, draws = [], getattr(self._dataset(name), "autoencoders", 1)
        for part in experiment.parts or self._dataset(name).parts():
            for point, _ in variants(experiment):
                cells = {key: _cell(value) for key, value in (outer | point).items()}
                words = [re.sub(r"[^\w.+=-]", "_", f"{key}={cells[key]}") for key in point]
                sweep = {key + "_setting" * (key in COLUMNS): cells[key] for key in cells}
                for seed in range(first, first + experiment.seeds):
                    run = {
                        "name": "-".join([part, *words, f"seed={seed}"]),
                        "part": part,
                        "sweep": sweep,
                        "settings": point,
                        "seed": seed,
                        "draw": (seed - first) % draws,
                    }
                    runs.append(run)
        if len({run["name"] for run in runs}) < len(runs):
            problem = "a part or a swept value is repeated"
            raise InputError(f"params.yaml: experiments.{name}: {problem}.")
        return runs

    def _train(self, name: str) -> Job:
        experiment, dataset = self.experiments[name], self._dataset(name)
        networks, method = self._networks(experiment.dataset), experiment.method
        options: dict[str, Any] = {"method": method, "rivals": self.params.rivals(name)}
        options |= {"runs": self._runs(name), "timed": experiment.timed}
        options["settings"] = variants(experiment.replace(sweep={}))[0][1]
        inputs = self._rows(experiment.dataset, without=TESTED)
        if isinstance(dataset, Files):
            options["data"] = dataset.model_dump(include=OF_FILES)
            options["unsupervised"] = experiment.unsupervised
            keys = {"max_rows": "max_rows"}
            pictures = isinstance(dataset, schema.Made) or dataset.holds_pictures()
            if pictures and method != PIXELS and not networks:
                keys |= {"size": "image_size", "autoencoder": "autoencoder"}
            given = dataset.model_fields_set
            options["defaults"] = {keys[key]: getattr(dataset, key) for key in keys if key in given}
        if dataset.family == "digits":
            options["probe"] = experiment.probe
        if networks and method not in (PIXELS, AUTO):
            inputs["autoencoder"] = networks["autoencoder"]
        outputs = self._results(name, models="", curves=".csv", times=".json")
        names = [method, *(str(settings.get("cost")) for _, settings in variants(experiment))]
        module, gpu = f"{dataset.family}.training", method not in CLOSED_FORMS
        return self._job("train", name, options, inputs, outputs, module, names, gpu)

    def _evaluate(self, name: str) -> Job:
        experiment, dataset = self.experiments[name], self._dataset(name)
        options = experiment.model_dump(include={"method", "dataset", "label"})
        options["runs"] = [run | {"settings": {}} for run in self._runs(name)]
        options["metrics"] = dataset.metrics
        if experiment.label and self.params.rivals(name):
            options["label"] += f" {experiment.method}"
        # A table's first experiment on a dataset also scores no map, unless one is `identity`.
        table = self.tables[experiment.table or experiment.dataset]
        methods = {n: self.experiments[n].method for n in table if self._dataset(n) is dataset}
        options["baseline"] = name == next(iter(methods)) and "identity" not in methods.values()
        if isinstance(dataset, Files):
            options["data"] = dataset.model_dump(include=OF_FILES)
        if isinstance(dataset, schema.Celeba):
            options |= {"report": dataset.report, "directions": experiment.rows}
        inputs = {"dataset": self.data / "datasets" / experiment.dataset}
        inputs |= self._rows(experiment.dataset, without=("pairs", "queries"))
        inputs |= self._results(name, models="")
        if isinstance(dataset, ImageDataset):
            inputs["judge"] = self._networks(experiment.dataset)["judge"]
        outputs = self._results(name, scores="", metrics=".json")
        names, gpu = [experiment.method, *dataset.metrics], dataset.family != "known"
        module = f"{dataset.family}.scores"
        return self._job("evaluate", name, options, inputs, outputs, module, names, gpu)

    def _rows(self, name: str, without: Iterable[str]) -> Paths:
        """What a map is fitted or scored on: stored codes, or files less some of their roles."""
        dataset, folder = self.datasets[name], self.data / "datasets" / name
        if isinstance(dataset, Files | schema.Photographs):
            files = {role: path for role, path in dataset.paths().items() if role not in without}
            if self.pretrained[name]:
                files["pretrained"] = self.data / "downloads" / name
            return {"dataset": folder} | files
        return {"codes": self.data / "codes" / name if self._networks(name) else folder}

    def _results(self, name: str, **endings: str) -> Paths:
        return {role: self.results / role / (name + ending) for role, ending in endings.items()}

    def _gathered(self, names: Iterable[str], **endings: str) -> Paths:
        """As `_results` for several names, under the roles `ROLE NAME`."""
        return {f"{r} {n}": path for n in names for r, path in self._results(n, **endings).items()}

    def _table_jobs(self, table: str) -> Iterator[Job]:
        names = self.tables[table]
        datasets = [self._dataset(name) for name in names]
        extra = [name.lower() for one in datasets for name in getattr(one, "report", ())]
        extra += [name.partition(":")[2] for one in datasets for name in one.metrics]
        common = {"experiments": names, "family": datasets[0].family}
        options = {
            "columns": self.params.top.columns.get(table),
            "extra": list(dict.fromkeys(extra)),
            "notes": {name: self.experiments[name].note for name in names},
        }
        endings = {"table": ".csv", "seeds": ".seeds.csv", "latex": ".tex"}
        files = {role: self.results / "tables" / (table + end) for role, end in endings.items()}
        inputs = self._gathered(names, scores="", times=".json")
        yield self._job("tables", table, common | options, inputs, files)
        inputs = inputs | self._gathered(names, curves=".csv")
        yield self._job("figures", table, common, inputs, self._results(table, figures=""))

    def _report(self) -> Job:
        inputs = self._gathered(self.tables, tables=".csv", figures="")
        inputs |= {f"seeds {t}": self.results / "tables" / f"{t}.seeds.csv" for t in self.tables}
        inputs |= {f"dataset {name}": self.data / "datasets" / name for name in self.datasets}
        parameters = {
            "seed": self.params.top.seed,
            "datasets": {name: entry.written() for name, entry in self.datasets.items()},
            "experiments": {name: entry.written() for name, entry in self.experiments.items()},
        }
        options = {"tables": list(self.tables), "parameters": parameters}
        return self._job("report", "all", options, inputs, {"report": self.results / "report.html"})


def _cell(value: Any) -> int | float | str:
    """A swept value as a table's cell, which no spreadsheet takes for a formula."""
    plain = type(value) in (int, float) or (isinstance(value, str) and re.match(r"\w", value))
    return value if plain else json.dumps(value)
