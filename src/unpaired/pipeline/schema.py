"""What params.yaml may hold. The manual shows each docstring with the bare keys just above it."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, StringConstraints

from unpaired.core.limits import Size
from unpaired.core.settings import Settings
from unpaired.experiments.own import ROLES

Scale = Literal["quick", "standard", "paper"]
SCALES: tuple[Scale, ...] = ("quick", "standard", "paper")
AUTO = "auto"  # The method that `fit` would choose.
PROBES = ("position", "position_by_digit")

# Names become file names, stage names, shell words and spreadsheet cells.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]
Label = Annotated[str, StringConstraints(pattern=r"^\w[^\n]*$")]
Function = Annotated[str, StringConstraints(pattern=r"^[\w.]+:[^\W\d]\w*$")]
LanguagePair = Annotated[str, StringConstraints(pattern=r"^[a-z]+-[a-z]+$")]


class Top(Settings):
    scale: Scale
    """The size of everything: from installed data alone, to the papers' own sizes on a GPU."""
    groups: list[Name]
    """The groups of datasets to run."""
    seed: NonNegativeInt = 0
    """Of the datasets and networks, and the first of each experiment."""
    device: Annotated[str, StringConstraints(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`, for stages that gain from a GPU. A change reruns them."""
    columns: dict[Name, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)
    """A table's scores, as `{digit_swap: [task1, seconds]}`. Its `.seeds.csv` names them all."""
    datasets: dict[Name, dict[str, Any]]
    experiments: dict[Name, dict[str, Any]]
    """Entries by name."""


class Entry(Settings):
    """Under a scale's name stand the keys that differ at that scale."""

    only: list[Scale] = Field(default_factory=lambda: list(SCALES))
    quick: dict[str, Any] = Field(default_factory=dict)
    standard: dict[str, Any] = Field(default_factory=dict)
    paper: dict[str, Any] = Field(default_factory=dict)

    def written(self) -> dict[str, Any]:
        """The keys that differ from their defaults."""
        return self.model_dump(mode="json", exclude={"only"}, exclude_defaults=True)


class Experiment(Entry):
    dataset: Name
    """An entry of `datasets`."""
    method: str = AUTO
    """Ours by name, or yours as `module:Class`. On your own data, `auto` chooses as `fit` does."""
    cost: str | None = None
    """Ours by name, or yours as `module:function`."""
    probe: Literal["position", "position_by_digit"] = "position_by_digit"
    """For the digit swap. The paper's probe learns positions alone, and ours the digits too."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """The method's. A wrong key lists them all."""
    sweep: dict[Label, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """Lists of values. Every combination runs."""
    seeds: PositiveInt = 1
    """How many seeds each combination runs with."""
    parts: list[str] | None = Field(None, min_length=1)
    """Only these language pairs or dimensions of the dataset."""
    rows: Literal["all", "forward"] = "all"
    """For faces: whether to score the reverse and the detail-keeping rows too."""
    timed: bool = False
    """Each fit trains alone, and starts again if it is interrupted, so it has its own `seconds`."""
    unsupervised: bool = False
    """On your own data: the fit sees no pairs and no labels, which then serve only to score it."""
    table: Name | None = None
    label: Label | None = None
    note: Label | None = None
    """Its table (by default the dataset's name), its name in the column `method`, and a remark."""


class Dataset(Entry):
    """`module`, in `unpaired.experiments`, makes this kind of dataset. Its folder is the family."""

    module: ClassVar[str]
    downloads: ClassVar[bool] = False
    kind: str
    """One of ours, or your own function as `module:function`."""
    group: Name | None = None
    """The dataset runs when `groups` lists this. With no group it always runs."""
    metrics: list[Function] = Field(default_factory=list)
    """Your own scores, each as `module:function`."""

    @property
    def family(self) -> str:
        return self.module.partition(".")[0]

    def parts(self) -> list[str]:
        """The problems that the dataset holds. Every experiment is run on each."""
        return ["all"]

    def paths(self) -> dict[str, Path]:
        """The user's files, by role."""
        return {}


class ImageDataset(Dataset):
    autoencoder: dict[str, Any] = Field(default_factory=dict)
    judge: dict[str, Any] = Field(default_factory=dict)
    """The settings of the two networks."""


class DigitSwap(ImageDataset):
    module = "digits.swap"
    digits: Literal["sample", "mnist"]
    per_class: int = Field(ge=4)
    """The installed `sample` or all of `mnist`, and how many of each digit."""
    disjoint: bool = True
    """The two sides share no digit."""
    split: Literal["test", "validation"] = "test"
    """What is scored. For validation, 8% of the training digits are kept from the fit."""
    autoencoders: PositiveInt = 1
    """How many are trained. The seeds take them in turn."""


class Celeba(ImageDataset):
    module = "faces.celeba"
    downloads = True
    source: str
    target: str
    """Expressions of attributes, such as `Smiling and not Male`."""
    size: Size = 64
    crop: int | None = Field(None, ge=16, le=178)
    """The side that is fitted, and that of the middle square which is cut out first."""
    split: Literal["test", "validation"] = "test"
    """What is scored."""
    report: list[str] = Field(default_factory=list)
    """Attributes to give rates for."""
    networks_from: Name | None = None
    """A dataset whose autoencoder and judge to use."""


class Gaussians(Dataset):
    module = "known.synthetic"
    dimensions: Literal[1, 2] = 2
    rows: int = Field(5000, ge=8)
    """1 or 2 dimensions, and the rows of a side."""


class Convex(Dataset):
    module = "known.synthetic"
    dimensions: list[PositiveInt] = Field(min_length=1)
    rows: int = Field(20_000, ge=8)
    """A list with a problem for each, and the rows of a side."""

    def parts(self) -> list[str]:
        return [str(count) for count in self.dimensions]


class WikipediaSample(Dataset):
    module = "words.wikipedia"
    dimensions: int = Field(64, ge=2)
    epochs: PositiveInt = 10
    articles: PositiveInt | None = None
    """Two sets of word vectors are trained, on so many articles or else on the whole sample."""

    def parts(self) -> list[str]:
        return ["en-en"]


class Languages(Dataset):
    module = "words.languages"
    downloads = True
    pairs: list[LanguagePair] = Field(min_length=1)
    words: int = Field(20_000, ge=8)
    """Such as `en-fr`, and the most words of a language."""
    wikipedia_only: bool = False
    """Take the slides' own vectors, and no others."""

    def parts(self) -> list[str]:
        return self.pairs


class TokenTables(Dataset):
    module = "words.tokens"
    downloads = True
    pairs: dict[Name, tuple[str, str]] = Field(min_length=1)
    shuffle: list[Name] = Field(default_factory=list)
    """A name for each two models or local folders, and the pairs whose rows are shuffled."""

    def parts(self) -> list[str]:
        return list(self.pairs)


class Photographs(Dataset):
    module = "photos.photographs"
    collection: Literal["lol", "horse2zebra"]
    """The pictures."""
    size: int | None = Field(None, ge=32)
    """Squares of this side. By default, each picture's own size."""
    split: Literal["test", "validation"] = "test"
    """What is scored."""


class Files(Dataset):
    module = "own.files"
    source: str | None = None
    target: str | None = None
    """The two inputs."""
    folder: str | None = None
    """In their place, a folder with `trainA` and `trainB`, and perhaps `testA` and `testB`."""
    source_test: str | None = None
    target_test: str | None = None
    test_pairs: str | None = None
    """What to score on. Else a fifth of the rows is held out, except of words with no pairs."""
    pairs: str | None = None
    paired: bool = False
    pair_on: str | None = None
    """Known pairs, as `--pairs`, `--paired` and `--pair-on`."""
    labels: str | list[str | None] | None = None
    balanced: bool | None = None
    """As `--labels`, and `--balanced` (`true`) or `--unbalanced` (`false`)."""
    domains: list[str] | None = Field(None, min_length=2)
    by: str | list[str] | None = None
    to: str | int | None = None
    """Many domains: a list of inputs, or `source` with the columns `by`. `to` names the centre."""
    keep: list[str] = Field(default_factory=list)
    """Conditions whose effect must survive, as `--keep`."""
    queries: str | None = None
    test_queries: str | None = None
    relevance: str | None = None
    """For a search index: queries to fit with, and queries to score with their judgements."""
    use: list[str] | list[list[str]] = Field(default_factory=list)
    ignore: list[str] = Field(default_factory=list)
    reading: dict[str, Any] = Field(default_factory=dict)
    """The columns to fit and to leave out, and the other options for reading."""
    max_rows: int = Field(50_000, ge=16)
    """The most rows of a side that are fitted."""
    size: Size = 64
    autoencoder: dict[str, Any] = Field(default_factory=dict)
    """For small aligned pictures: their square's side and the settings. `pixels` uses neither."""

    def paths(self) -> dict[str, Path]:
        names = {f"domain {number}": name for number, name in enumerate(self.domains or ())}
        names |= {role: getattr(self, role) for role in ROLES}
        return {role: Path(name).expanduser() for role, name in names.items() if name}

    def holds_pictures(self) -> bool:
        """By the files, or by the keys while a stage or `dvc pull` has yet to bring them."""
        if (source := self.paths().get("source")) is None or source.is_file():
            return False
        if not source.exists():
            return bool({"folder", "size", "autoencoder"} & self.model_fields_set)
        from unpaired.formats import open_input

        return open_input(source).holds_pictures

    def conflict(self) -> str | None:
        """Why these keys do not go together, if they do not."""
        if self.domains or self.by:
            others = set(self.paths()) & set(ROLES) - ({"source"} if self.by else set())
            if others or self.paired or self.pair_on or bool(self.domains) == bool(self.source):
                return "for many domains give domains, or source and by; and no other file or pair."
            return None
        if not (self.source and self.target) or bool(self.source_test) != bool(self.target_test):
            return "give folder, or source and target; and both test sets or neither."
        if self.to is not None:
            return "to is for many domains, which domains or by name."
        if self.paired + bool(self.pair_on) + bool(self.pairs or self.test_pairs) > 1:
            return "give pairs, or paired, or pair_on."
        if bool(self.test_queries) != bool(self.relevance):
            return "test_queries and relevance go together: give both, or neither."
        return None


class Made(Files):
    """Its `kind` is a user's function, which returns what the files of `Files` would hold."""

    kind: Function
    settings: dict[str, Any] = Field(default_factory=dict)
    reads: list[str] = Field(default_factory=list)

    def paths(self) -> dict[str, Path]:
        return {f"read {number}": Path(name).expanduser() for number, name in enumerate(self.reads)}

    def conflict(self) -> str | None:
        if self.domains or Files.paths(self):
            return "the function returns the data. List the files that it reads under reads."
        return None


KINDS: dict[str, type[Dataset]] = {
    "digit_swap": DigitSwap,
    "celeba": Celeba,
    "gaussians": Gaussians,
    "convex": Convex,
    "wikipedia_sample": WikipediaSample,
    "languages": Languages,
    "token_tables": TokenTables,
    "photographs": Photographs,
    "files": Files,
}
