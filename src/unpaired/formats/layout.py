"""What is fitted of an input, and what passes through."""

from pydantic import Field

from unpaired.core.settings import Settings


class Layout(Settings):
    """A model stores one of these for each domain, so no field is ever renamed or removed.

    Attributes:
        dimensions: how many numbers a row has; 0 for pictures.
        columns: the fitted columns of a table: one for each dimension, or one that holds vectors.
        passed: the columns that are not fitted, each with the reason.
        part: the array or the sheet that was read, of a file that holds several.
        size, channels: the side of the square to which pictures are brought, and 1 or 3.
        number_type: NumPy's name for the type of an array's numbers or a picture's values. Models
            of format 1 have none, and their outputs keep the types that they had then.
        loadings: for principal components, the summed loadings of a few genes, to know the PCA by.
        bits: whether each byte of the input holds eight dimensions.
        span: the values that stand for black and white in grey pictures of more than 8 bits.
        profile: the ICC profile of the pictures' values, in base64. It is empty for sRGB, and
            None in models that were fitted with no regard to profiles.
        advice: sentences to add if a fit on this input is in doubt.
    """

    dimensions: int = 0
    columns: list[str] = Field(default_factory=list)
    passed: dict[str, str] = Field(default_factory=dict)
    part: str | None = None
    size: int = 0
    channels: int = 0
    number_type: str | None = None
    loadings: dict[str, float] = Field(default_factory=dict)
    bits: bool = False
    span: tuple[float, float] | None = None
    profile: str | None = None
    advice: list[str] = Field(default_factory=list)

    @property
    def named(self) -> bool:
        """Whether each dimension is a column with a name."""
        return len(self.columns) == self.dimensions > 0

    @property
    def names(self) -> list[str]:
        """The name of each dimension, or none."""
        return self.columns if self.named else []

    def column_name(self, column: int) -> str:
        """What a message calls a dimension."""
        if self.named:
            return f"column {self.columns[column]!r}"
        return f"{'code' if self.channels else 'column'} {column}"
