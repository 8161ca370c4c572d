"""A user's options, sorted into those of the files, of the fit, and of the method."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from unpaired import maps
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS, Size
from unpaired.core.settings import Settings, unknown
from unpaired.formats import Format, Reading, open_input
from unpaired.transport import costs

Use = str | Sequence[str] | Sequence[Sequence[str]] | None


class DataSettings(Settings):
    """The keys of `--set` that belong to no method and to no file."""

    max_rows: Annotated[int, Field(ge=FEWEST_ROWS)] = 50_000
    image_size: Size | None = None
    autoencoder: dict[str, Any] = Field(default_factory=dict)


def take(settings: dict[str, Any], kind: type[Settings]) -> dict[str, Any]:
    """Remove and return the settings that are fields of `kind`."""
    return {key: settings.pop(key) for key in list(settings) if key in kind.model_fields}


def for_each_side(
    reading: Mapping[str, Any], use: Use, count: int = 2, *, queries: bool = False
) -> list[dict[str, Any]]:
    """The options of `Reading` for each of `count` inputs, and for any `queries` after them."""
    common = {
        key: [v] if key == "ignore" and isinstance(v, str) else v for key, v in reading.items()
    }
    if queries and use and len(use) == count and not isinstance(use[0], str):
        return [*for_each_side(reading, use, count), common]
    count += queries
    if not use:
        return [common] * count
    names = [use] if isinstance(use, str) else list(use)
    if all(isinstance(name, str) for name in names):
        return [common | {"use": names}] * count
    if len(names) not in (1, count):
        raise InputError(
            f"--use: give it once for all the inputs, or once for each of the {count}."
        )
    return [
        common | {"use": [n] if isinstance(n, str) else list(n)} for n in (names * count)[:count]
    ]


def open_inputs(
    data: Mapping[str, Any], readings: Sequence[Mapping[str, Any]], aside: Sequence[str]
) -> list[Format]:
    """The inputs by their names. Columns that are set `aside`, such as labels, are not fitted."""
    inputs = []
    for (name, given), reading in zip(data.items(), readings):
        one = open_input(given, Reading.parse(reading, "--set"), name)
        if "ignore" in one.options and (own := list(filter(None, map(one.find_column, aside)))):
            one = open_input(given, one.reading.replace(ignore=[*one.reading.ignore, *own]), name)
        inputs.append(one)
    return inputs


def refuse_idle(given: Mapping[str, Any], inputs: Sequence[Format]) -> None:
    """Refuse an option that means nothing for any of the inputs."""
    for key in given:
        honoured = [
            key in one.options if key in Reading.model_fields else one.holds_pictures
            for one in inputs
        ]
        if key != "max_rows" and not any(honoured):
            flag = "--use" if key == "use" else f"--set: {key}"
            raise InputError(f"{flag} does not apply to {inputs[0].noun}.")


def make_map(name: str, settings: Mapping[str, Any], *, paired: bool) -> maps.Map[Any]:
    """The unfitted map, after checking that it takes these settings."""
    kind, values = maps.method(name, "--method"), dict(settings)
    fields = kind.settings_class.model_fields
    if "cost" not in fields and values.pop("cost", "euclidean") != "euclidean":
        raise InputError(f"--cost: {name} takes no cost. Use --method matching or flow.")
    for key in sorted(set(values) - set(fields)):
        allowed = {*fields, *DataSettings.model_fields, *Reading.model_fields} - {"use"}
        raise InputError(f"--set: for {name}, {unknown('key', key, allowed)}")
    checked = kind.settings_class.parse(values, "--set")
    costs.check_name(getattr(checked, "cost", "euclidean"), "--cost")
    if paired and not kind.takes_pairs:
        raise InputError(f"--pairs: {name} does not use known pairs. Use --method procrustes.")
    return kind(**values)
