"""A user's options, sorted into those of the files, of the fit, and of the method."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from unpaired import maps
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS, Size
from unpaired.core.settings import Settings, unknown
from unpaired.formats import Format, Reading, open_input
from unpaired.transport import costs, plugins
from unpaired.transport.plugins import OwnCost

MAX_ROWS = 50_000  # Of a source and of a target, by default.

Use = str | Sequence[str] | Sequence[Sequence[str]] | None


class DataSettings(Settings):
    """The keys of `--set` that belong to no method and to no file."""

    max_rows: Annotated[int, Field(ge=FEWEST_ROWS)] | None = None
    snap: bool | None = None
    image_size: Size | None = None
    autoencoder: dict[str, Any] = Field(default_factory=dict)


def with_cost_named(
    settings: Mapping[str, Any], device: Any
) -> tuple[dict[str, Any], OwnCost | None]:
    """The settings with a name in place of a cost that is a function, and that cost."""
    if not callable(cost := settings.get("cost")):
        return dict(settings), None
    return {**settings, "cost": plugins.name_of(cost)}, OwnCost(cost, device)


def take(settings: dict[str, Any], kind: type[Settings]) -> dict[str, Any]:
    """Remove and return the settings that are fields of `kind`."""
    return {key: settings.pop(key) for key in list(settings) if key in kind.model_fields}


def for_each_side(
    reading: Mapping[str, Any], use: Use, count: int = 2, *, queries: int = 0
) -> list[dict[str, Any]]:
    """The options of `Reading` for each of `count` inputs, and for `queries` more after them."""
    common = {
        key: [v] if key == "ignore" and isinstance(v, str) else v for key, v in reading.items()
    }
    if queries and use and len(use) == count and not isinstance(use[0], str):
        return [*for_each_side(reading, use, count), *[common] * queries]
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
    data: Sequence[tuple[str, Any]], readings: Sequence[Mapping[str, Any]], aside: Sequence[str]
) -> list[Format]:
    """Each named input. Columns that are set `aside`, such as labels, are not fitted."""
    inputs = []
    for (name, given), reading in zip(data, readings):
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
        if key not in ("max_rows", "snap") and not any(honoured):
            flag = "--use" if key == "use" else f"--set: {key}"
            raise InputError(f"{flag} does not apply to {inputs[0].noun}.")


def make_maps(
    names: Sequence[str], settings: Mapping[str, Any], defaults: Mapping[str, Any], *, paired: bool
) -> list[maps.Map[Any]]:
    """The unfitted maps. Each gets those of the settings that it has, and one must have each."""
    kinds, given = [maps.method(name, "--method") for name in names], dict(settings)
    keys = {key for kind in kinds for key in kind.settings_class.model_fields}
    if len({kind.space for kind in kinds}) > 1:
        raise InputError(f"--method: {' and '.join(names)} are for different kinds of data.")
    if "cost" not in keys and given.pop("cost", "euclidean") != "euclidean":
        raise InputError(f"--cost: {names[0]} takes no cost. Use --method matching or flow.")
    if strangers := sorted(set(given) - keys):
        allowed = {*keys, *DataSettings.model_fields, *Reading.model_fields} - {"use"}
        raise InputError(f"--set: for {names[0]}, {unknown('key', strangers[0], allowed)}")
    if paired and not any(kind.takes_pairs for kind in kinds):
        raise InputError(
            f"--pairs: {names[0]} does not use known pairs. Give them to `evaluate` instead, or "
            "use --method regression or procrustes."
        )
    made = []
    for kind in kinds:
        fields = kind.settings_class.model_fields
        own = {key: value for key, value in {**defaults, **given}.items() if key in fields}
        checked = kind.settings_class.parse(own, "--set")
        costs.check_name(getattr(checked, "cost", "euclidean"), "--cost")
        made.append(kind(**own))
    return made
