"""Whether translated photographs keep their scenes, resemble the target, and gain no faults."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.checks.verdict import Check, at_least, at_most, undecided
from unpaired.core.limits import FEWEST_ROWS
from unpaired.evaluation import metrics
from unpaired.evaluation.pictures import PairedScores
from unpaired.maps.pixels import PixelMap
from unpaired.photos import contents, looks, reinhard
from unpaired.photos.colour import ColourTransport, Palette
from unpaired.photos.field import OPPONENT, blurred, in_basis
from unpaired.photos.photo_set import PhotoSet
from unpaired.transport.sampling import generator

COUNT = 100  # Pictures a side that are examined.
LEAST_KEPT = 0.7
LARGE_GAP, GAP_LEFT = 1.25, 0.6  # Any other gap passes if it is down to this share of what it was.
MOST_GRID = 1.0  # In levels of 255.
MOST_SPILT = 5.0  # In % of the background.
MOST_SMEARED = 3.0  # In % of a picture.
LEAST_PROGRESS = 25.0  # In % of the way to the target's contents.
LEAST_GAIN, MOST_BEHIND = 1.0, 0.5  # In dB: over no map, and behind the simple method.
MOST_BURNT = 2.0  # In % of the pixels.
MOST_LOST = 50.0  # In % of the sources' spread.
UNSEEN_LEVELS, UNSURE_SHARE = 8.0, 0.35
WHITE = 254.5 / 255
PERIOD = 32  # The side of the squares whose spectra are taken.
NOT_COVERED = (
    "Whether the outputs look real: the checks see colour, texture and outlines. Look at some.",
    "How the reverse looks on real targets. It is fitted to undo the map, and is approximate.",
)
UNSEEN = "Whether the domains differ in what they show: the fit used no pretrained network."


class Comparison:
    """The middles of some of the sets' pictures at their own scale, each (1, 3, h, w).

    Attributes:
        content_left: whether the domains may show different things, and so differ in texture.
        rows: the sources' positions in their set.
        sources, targets: real pictures.
        starts, outputs, returned: the sources in the target's colours, translated, and then
            translated back.
    """

    @torch.no_grad()
    def __init__(
        self, mapping: PixelMap, photo_sets: tuple[PhotoSet, PhotoSet], findings: Mapping[str, Any]
    ) -> None:
        self.map, self.photo_sets, device = mapping, photo_sets, mapping.device
        self.aim = findings.get("reinhard")  # A model of format 2 lacks it.
        self.content_left = contents.left(findings.get("content")) and not mapping.settings.steps
        self.rows = rows = photo_sets[0].evenly_spaced(COUNT)
        self.sources, self.starts, self.outputs = map(list, zip(*map(self._stages, rows)))
        self.targets = [window for window, _ in photo_sets[1].windows(COUNT)]
        arrived = mapping.whole_picture().colour.statistics_after(photo_sets[0].palette.to(device))
        self.returned = [
            mapping.whole_picture(reverse=True).part(output.to(device), arrived[[row]]).cpu()
            for output, row in zip(self.outputs, rows)
        ]

    def _stages(self, row: int) -> list[Tensor]:
        there = self.map.whole_picture()
        source, whole = (part.to(self.map.device) for part in self.photo_sets[0].window(row))
        return [p.cpu() for p in (source, there.colour(source, whole), there.part(source, whole))]

    @cached_property
    def simple(self) -> list[Tensor]:
        """The sources under Reinhard's transfer, if the model knows its aim."""
        own = map(self.photo_sets[0].moments, self.rows if self.aim else ())
        return [reinhard.transfer(*both, torch.tensor(self.aim)) for both in zip(self.sources, own)]

    @cached_property
    def kept(self) -> np.ndarray:
        """Each output's `likeness` to its source."""
        return np.array(list(map(likeness, self.sources, self.outputs)))

    @cached_property
    def smeared(self) -> np.ndarray:
        return np.array(list(map(looks.smeared, self.sources, self.outputs)))

    @property
    def count(self) -> int:
        """Of the smaller side."""
        return min(len(self.sources), len(self.targets))

    @property
    def round_trip_error(self) -> float:
        """Beyond each picture's own mean colour, which a map may lose by design."""
        sources, returned = (
            [picture[0, :, ::3, ::3].flatten(1).T for picture in pictures]
            for pictures in (self.sources, self.returned)
        )
        returned = [own - own.mean(0) + start.mean(0) for own, start in zip(returned, sources)]
        return metrics.round_trip_error(torch.cat(sources), torch.cat(returned))


def check_photographs(seen: Comparison) -> Iterator[Check]:
    # λ weighs the field alone, so it cures nothing where none was trained.
    gentler = "Raise --set transport, or apply" if seen.map.settings.steps else "Apply"
    gentler += " it with --time 0.5."
    yield at_least(
        "scene",
        float(np.quantile(seen.kept, 0.25)),
        LEAST_KEPT,
        "The outputs keep their inputs' outlines.",
        f"Many outputs lose their inputs' outlines, and so may show another scene. {gentler}",
    )
    yield at_most(
        "smears",
        float(np.quantile(seen.smeared, 0.95)),
        MOST_SMEARED,
        "The outputs' colours follow their pictures.",
        "Some outputs have patches of colour that follow nothing in their pictures; --report shows "
        f"the worst. {gentler}",
    )
    if seen.count < FEWEST_ROWS:
        sentence = f"Give {FEWEST_ROWS} pictures a side or more, to check colour and texture."
        yield undecided("rows", seen.count, FEWEST_ROWS, sentence)
    else:
        cure = "Are these the model's two domains, in its order?"
        yield _resemblance("colour", looks.colours, seen, [seen.sources], cure)
        if not seen.content_left:
            cure = "They are noisier, smoother or sharper. Raise --set steps, or lower transport."
            yield _resemblance("texture", looks.textures, seen, [seen.sources, seen.starts], cure)
    yield at_most(
        "grid",
        max(0.0, _grid_power(seen.outputs) - _grid_power(seen.starts)) ** 0.5,
        MOST_GRID,
        "No regular pattern was added.",
        "The field adds a regular pattern, such as a checkerboard. Raise --set steps or transport.",
    )
    yield at_most(
        "highlights",
        clipped(seen.outputs) - max(clipped(seen.sources), clipped(seen.targets)),
        MOST_BURNT,
        "The outputs have hardly more clipped pixels than real pictures.",
        "Bright parts burn out. Apply it with --time 0.8, or give sources as bright as these.",
    )
    yield at_most(
        "round_trip",
        seen.round_trip_error,
        MOST_LOST,
        "Going there and back roughly restores a picture.",
        "Going there and back does not restore a picture, so the map loses much of it and "
        f"--reverse is a guess. {gentler}",
    )


def check_background(spilt: float) -> Check:
    return at_most(
        "background",
        spilt,
        MOST_SPILT,
        "In the fitted pictures, little was drawn beside what tells the domains apart.",
        "In the fitted pictures, texture was drawn beside what tells the domains apart, as "
        "stripes on grass or a hatching on the sky. Raise --set transport or steps.",
    )


def check_content(found: Mapping[str, float]) -> Check:
    """From what the fit's pretrained network saw, which is nothing if it could not be had."""
    if not found:
        sentence = (
            "The fit had no pretrained network to see whether the domains show different things. "
            "Fit again with a connection or, if only light and grain differ, --set critic=none."
        )
        return undecided("content", 0, 0, sentence)
    accuracy, chance = 100 * found["accuracy"], 100 * found["chance"]
    if not contents.differ(found):
        return at_most("content", accuracy, chance, "The domains show much the same things.", "")
    if contents.left(found):
        sentence = (
            "The domains differ in what they show. The map leaves that, as slides and scans need, "
            "but its colours may follow it. Look at some outputs with --report, or give pictures "
            "of more alike things."
        )
        return undecided("content", accuracy, chance, sentence)
    return at_least(
        "content",
        found["progress"],
        LEAST_PROGRESS,
        "The domains differ in what they show, and the outputs move towards the target's.",
        "The domains differ in what they show, and the map leaves most of that. Try the default "
        "steps, or the other value of --set subject. Shapes cannot change.",
    )


def settles_texture(paired: PairedScores) -> bool:
    """Whether the outputs are far nearer to their partners in SSIM than any simpler version."""
    left = {method: 1 - scores[:, 1].mean() for method, scores in paired.scores.items()}
    return bool(left.pop("map") < GAP_LEFT * min(left.values()))


def check_simpler(leads: np.ndarray) -> Check:
    """From the dB by which the map is ahead of Reinhard's transfer on each pair."""
    return at_most(
        "simpler",
        -leads.mean(),
        max(MOST_BEHIND, 2 * leads.std(ddof=1) / len(leads) ** 0.5),
        "Reinhard's colour transfer is not clearly nearer to the partners.",
        "Reinhard's colour transfer is nearer to the partners. Use that, or give more pictures.",
    )


def check_gain(decibels: float) -> Check:
    """Whether the map raises the PSNR of pictures that have known partners."""
    return at_least(
        "pairs",
        decibels,
        LEAST_GAIN,
        "The outputs are nearer to their partners than the inputs are.",
        "The outputs are hardly nearer to their partners than the inputs are. Give more pictures "
        "to the fit, or check that these are of its domains.",
    )


def check_sampling(seen: Comparison) -> Check:
    """Whether other pictures of the same domains would have given the same colours."""
    source, target = (photo_set.palette for photo_set in seen.photo_sets)
    random, errors = generator(), []
    some = _thinned(source, torch.arange(len(source.colours)))
    for _ in range(6):
        halves = [
            torch.randperm(len(p.colours), generator=random).chunk(2) for p in (source, target)
        ]
        results = []
        for own, other in zip(*halves):
            palettes = _thinned(source, own), _thinned(target, other)
            (colour := ColourTransport()).fit(
                *palettes, each_picture=seen.map.settings.each_picture
            )
            results.append(colour(some.colours, some.statistics))
        errors.append(float((results[0] - results[1]).square().mean()) / 4)
    error = 255 * float(np.mean(errors)) ** 0.5
    move = 255 * transport_cost(seen.sources, seen.outputs) ** 0.5
    if error > (most := max(UNSEEN_LEVELS, UNSURE_SHARE * move)):
        sentence = (
            f"Other pictures of the same domains would give colours about {error:.0f} levels "
            "away, so the map may follow these few scenes. Give more pictures."
        )
        return undecided("sampling", error, most, sentence)
    return at_most("sampling", error, most, "Other pictures would give much the same colours.", "")


def likeness(x: Tensor, y: Tensor) -> float:
    """The correlation of two pictures' outlines, whatever their light and their finest detail."""

    def outlines(picture: Tensor) -> Tensor:
        grey = functional.avg_pool2d(picture.mean(1, keepdim=True), 4, ceil_mode=True)
        edges = blurred(grey, 1) - blurred(grey, 1, 2, 4)
        return (edges.sign() * edges.abs().sqrt()).flatten()  # Faint edges count too.

    first, second = outlines(x), outlines(y)
    floor = 1e-5 * len(first)  # Two flat pictures are alike.
    return float(
        (first @ second + floor) / ((first @ first + floor) * (second @ second + floor)) ** 0.5
    )


def clipped(pictures: Sequence[Tensor]) -> float:
    """The % of pixels with a channel at white."""
    return 100 * float(np.mean([(p.amax(1) >= WHITE).float().mean() for p in pictures]))


def transport_cost(sources: Sequence[Tensor], outputs: Sequence[Tensor]) -> float:
    """The mean squared change of a value."""
    return float(np.mean([(x - y).square().mean() for x, y in zip(sources, outputs)]))


def _resemblance(
    name: str,
    describe: Callable[[Sequence[Tensor], looks.Mask], Tensor],
    seen: Comparison,
    earlier: list[list[Tensor]],
    cure: str,
) -> Check:
    mask = seen.map.whole_picture().colour.mask
    outputs, targets = describe(seen.outputs, mask), describe(seen.targets, mask)
    before = min(looks.gap(describe(pictures, mask), targets) for pictures in earlier)
    return at_most(
        name,
        looks.gap(outputs, targets),
        max(looks.harmless_gap(outputs, targets), min(LARGE_GAP, GAP_LEFT * before)),
        f"The outputs resemble the target in {name}.",
        f"The outputs differ from the target in {name}. {cure}",
    )


def _grid_power(pictures: Sequence[Tensor]) -> float:
    """The mean square, in levels, of the spectrum's peaks at periods that divide 8 pixels."""
    spectra = []
    for picture in pictures:
        lacking = (max(0, PERIOD - side) for side in picture.shape[:1:-1])
        opponent = in_basis(picture, OPPONENT)
        detail = opponent - blurred(opponent, 1, 2)
        detail = functional.pad(detail, (0, next(lacking), 0, next(lacking)))
        squares = detail[0].unfold(1, PERIOD, PERIOD).unfold(2, PERIOD, PERIOD)
        waves = torch.fft.fft2(255 * squares, norm="forward")
        spectra.append((waves.real.square() + waves.imag.square()).mean((0, 1, 2)))
    power, step = torch.stack(spectra).mean(0), PERIOD // 8
    # Straight edges put ridges along the axes, so a peak must stand out in both directions.
    around = torch.maximum(*((power.roll(1, axis) + power.roll(-1, axis)) / 2 for axis in (0, 1)))
    return float((power - 1.25 * around)[::step, ::step].flatten()[1:].clamp(min=0).sum())


def _thinned(palette: Palette, rows: Tensor) -> Palette:
    return Palette(palette.statistics[rows], palette.colours[rows, ..., ::8])
