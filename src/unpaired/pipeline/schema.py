"""What params.yaml may hold."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, StringConstraints

from unpaired.autoencoder.model import Size
from unpaired.core.settings import Settings

Scale = Literal["quick", "standard", "paper"]
SCALES: tuple[Scale, ...] = ("quick", "standard", "paper")

# Names become file names, stage names, shell words and spreadsheet cells.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]
Label = Annotated[str, StringConstraints(pattern=r"^\w[^\n]*$")]
LanguagePair = Annotated[str, StringConstraints(pattern=r"^[a-z]+-[a-z]+$")]


class Top(Settings):
    scale: Scale
    groups: list[Name]
    seed: NonNegativeInt = 0
    device: Annotated[str, StringConstraints(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    datasets: dict[Name, dict[str, Any]]
    experiments: dict[Name, dict[str, Any]]


class Entry(Settings):
    """Under a scale's name stand the keys that differ at that scale."""

    only: list[Scale] = Field(default_factory=lambda: list(SCALES))
    quick: dict[str, Any] = Field(default_factory=dict)
    standard: dict[str, Any] = Field(default_factory=dict)
    paper: dict[str, Any] = Field(default_factory=dict)


class Experiment(Entry):
    dataset: Name
    method: str
    cost: str | None = None
    probe: Literal["position", "position_by_digit"] = "position_by_digit"
    settings: dict[str, Any] = Field(default_factory=dict)
    sweep: dict[str, Annotated[list[int | float | Name], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    seeds: PositiveInt = 1
    parts: list[str] | None = Field(None, min_length=1)
    rows: Literal["all", "forward"] = "all"
    timed: bool = False
    table: Name | None = None
    label: Label | None = None
    note: Label | None = None


class Dataset(Entry):
    """`family` names the folder of `unpaired.experiments` that holds this kind of dataset."""

    family: ClassVar[str]
    downloads: ClassVar[bool] = False
    kind: str
    group: Name | None = None

    def parts(self) -> list[str]:
        """The problems that the dataset holds. Every experiment is run on each."""
        return ["all"]


class ImageDataset(Dataset):
    autoencoder: dict[str, Any] = Field(default_factory=dict)
    judge: dict[str, Any] = Field(default_factory=dict)


class DigitSwap(ImageDataset):
    family = "digits"
    digits: Literal["sample", "mnist"]
    per_class: int = Field(ge=4)
    disjoint: bool = True


class Celeba(ImageDataset):
    family = "faces"
    downloads = True
    source: str
    target: str
    size: Size = 64
    crop: int | None = Field(None, ge=16, le=178)
    split: Literal["test", "validation"] = "test"
    report: list[str] = Field(default_factory=list)
    networks_from: Name | None = None


class Gaussians(Dataset):
    family = "known"
    dimensions: Literal[1, 2] = 2
    rows: int = Field(5000, ge=8)


class Convex(Dataset):
    family = "known"
    dimensions: list[PositiveInt] = Field(min_length=1)
    rows: int = Field(20_000, ge=8)

    def parts(self) -> list[str]:
        return [str(count) for count in self.dimensions]


class WikipediaSample(Dataset):
    family = "words"
    dimensions: int = Field(64, ge=2)
    epochs: PositiveInt = 10
    articles: PositiveInt | None = None

    def parts(self) -> list[str]:
        return ["en-en"]


class Languages(Dataset):
    family = "words"
    downloads = True
    pairs: list[LanguagePair] = Field(min_length=1)
    words: int = Field(20_000, ge=8)
    wikipedia_only: bool = False

    def parts(self) -> list[str]:
        return self.pairs


class TokenTables(Dataset):
    family = "words"
    downloads = True
    pairs: dict[Name, tuple[str, str]] = Field(min_length=1)
    shuffle: list[Name] = Field(default_factory=list)

    def parts(self) -> list[str]:
        return list(self.pairs)


class Photographs(Dataset):
    family = "photos"
    collection: Literal["lol", "horse2zebra"]
    size: int | None = Field(None, ge=32)
    split: Literal["test", "validation"] = "test"


class Files(Dataset):
    family = "own"
    folder: str | None = None
    source: str | None = None
    target: str | None = None
    source_test: str | None = None
    target_test: str | None = None
    pairs: str | None = None
    test_pairs: str | None = None
    ignore: list[str] = Field(default_factory=list)
    use: list[str] | list[list[str]] = Field(default_factory=list)
    reading: dict[str, Any] = Field(default_factory=dict)
    max_rows: int = Field(50_000, ge=16)
    size: Size = 64
    autoencoder: dict[str, Any] = Field(default_factory=dict)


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
