"""What params.yaml may hold."""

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
    groups: list[Name]
    seed: NonNegativeInt = 0
    device: Annotated[str, StringConstraints(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    columns: dict[Name, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)
    datasets: dict[Name, dict[str, Any]]
    experiments: dict[Name, dict[str, Any]]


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
    method: str = AUTO
    cost: str | None = None
    probe: Literal["position", "position_by_digit"] = "position_by_digit"
    settings: dict[str, Any] = Field(default_factory=dict)
    sweep: dict[Label, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    seeds: PositiveInt = 1
    parts: list[str] | None = Field(None, min_length=1)
    rows: Literal["all", "forward"] = "all"
    timed: bool = False
    unsupervised: bool = False
    table: Name | None = None
    label: Label | None = None
    note: Label | None = None


class Dataset(Entry):
    """`module`, in `unpaired.experiments`, makes this kind of dataset. Its folder is the family."""

    module: ClassVar[str]
    downloads: ClassVar[bool] = False
    kind: str
    group: Name | None = None
    metrics: list[Function] = Field(default_factory=list)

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


class DigitSwap(ImageDataset):
    module = "digits.swap"
    digits: Literal["sample", "mnist"]
    per_class: int = Field(ge=4)
    disjoint: bool = True
    split: Literal["test", "validation"] = "test"
    autoencoders: PositiveInt = 1


class Celeba(ImageDataset):
    module = "faces.celeba"
    downloads = True
    source: str
    target: str
    size: Size = 64
    crop: int | None = Field(None, ge=16, le=178)
    split: Literal["test", "validation"] = "test"
    report: list[str] = Field(default_factory=list)
    networks_from: Name | None = None


class Gaussians(Dataset):
    module = "known.synthetic"
    dimensions: Literal[1, 2] = 2
    rows: int = Field(5000, ge=8)


class Convex(Dataset):
    module = "known.synthetic"
    dimensions: list[PositiveInt] = Field(min_length=1)
    rows: int = Field(20_000, ge=8)

    def parts(self) -> list[str]:
        return [str(count) for count in self.dimensions]


class WikipediaSample(Dataset):
    module = "words.wikipedia"
    dimensions: int = Field(64, ge=2)
    epochs: PositiveInt = 10
    articles: PositiveInt | None = None

    def parts(self) -> list[str]:
        return ["en-en"]


class Languages(Dataset):
    module = "words.languages"
    downloads = True
    pairs: list[LanguagePair] = Field(min_length=1)
    words: int = Field(20_000, ge=8)
    wikipedia_only: bool = False

    def parts(self) -> list[str]:
        return self.pairs


class TokenTables(Dataset):
    module = "words.tokens"
    downloads = True
    pairs: dict[Name, tuple[str, str]] = Field(min_length=1)
    shuffle: list[Name] = Field(default_factory=list)

    def parts(self) -> list[str]:
        return list(self.pairs)


class Photographs(Dataset):
    module = "photos.photographs"
    collection: Literal["lol", "horse2zebra"]
    size: int | None = Field(None, ge=32)
    split: Literal["test", "validation"] = "test"


class Files(Dataset):
    module = "own.files"
    folder: str | None = None
    source: str | None = None
    target: str | None = None
    source_test: str | None = None
    target_test: str | None = None
    pairs: str | None = None
    test_pairs: str | None = None
    paired: bool = False
    pair_on: str | None = None
    labels: str | list[str | None] | None = None
    balanced: bool | None = None
    domains: list[str] | None = Field(None, min_length=2)
    by: str | list[str] | None = None
    keep: list[str] = Field(default_factory=list)
    to: str | int | None = None
    queries: str | None = None
    test_queries: str | None = None
    relevance: str | None = None
    ignore: list[str] = Field(default_factory=list)
    use: list[str] | list[list[str]] = Field(default_factory=list)
    reading: dict[str, Any] = Field(default_factory=dict)
    max_rows: int = Field(50_000, ge=16)
    size: Size = 64
    autoencoder: dict[str, Any] = Field(default_factory=dict)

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
