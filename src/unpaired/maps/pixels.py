"""The first paper's objective on the pixels of photographs, after a transport of their colours."""

import copy
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, cast

import torch
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_serializer,
)
from torch import Tensor, nn
from torch.nn import functional

from unpaired.core.console import announce, warn
from unpaired.core.errors import InputError, RunError
from unpaired.core.settings import Settings
from unpaired.maps._base import Map
from unpaired.photos import contents, looks, pretrained
from unpaired.photos.colour import ColourTransport
from unpaired.photos.critic import Critic, close_ups
from unpaired.photos.field import STRIDE, PixelField
from unpaired.photos.photo_set import Crops, PhotoSet, middle
from unpaired.photos.pretrained import Backbone
from unpaired.photos.subjects import with_subjects
from unpaired.photos.translator import Translator
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.training.optimise import Average, Descent

COMPARED, PROBED = 100, 500  # Pictures a side whose textures are compared, and whose contents.
LONG, TIMED = 1000, 12  # From so many steps on, a fit first times some on a copy of itself.
MOST_SUBJECT_STEPS, MOST_REVERSE_STEPS = 2000, 400
SUBJECT_WEIGHT = 8.0
SURE = 0.8  # The log-odds of being subject from which a field is wholly free. Marks are generous.
OUTSIDE = 8 / 3
NO_ROWS = (
    "pixels maps pictures, not rows of numbers. Give two folders of pictures, or "
    "choose another method."
)

Sets = tuple[PhotoSet, PhotoSet]


@dataclass(frozen=True)
class Recipe:
    """What suits one kind of change. The first three are defaults of the settings.

    Attributes:
        cost: what a change costs, in units of λ. Beside a subject it costs OUTSIDE.
        smears: what its `invented` part costs besides, in brightness and in colour.
    """

    steps: int
    width: int
    learning_rate: float
    critic_rate: float
    magnifications: tuple[float, ...]
    cost: float
    smears: tuple[float, float] | None


# For textures the critic's learning rate is low: a strong one makes the map add the target's noise.
# It sees two bands magnified, or the field would hide fine noise by making it coarser.
# A scene that is trained for longer goes back towards its source.
TEXTURE = Recipe(700, 16, 0.015, 3e-4, (15.0, 15.0), 1.0, None)
SCENE = Recipe(1000, 32, 0.018, 2e-3, (60.0,), 0.2, (7.0, 20.0))
SUBJECT = Recipe(4400, 32, 0.018, 2e-3, (60.0,), 0.1, (0.0, 20.0))


class PixelSettings(Settings):
    transport: NonNegativeFloat = 15.0
    """λ, the weight of the mean squared change. Lower it for bolder changes."""
    cycle: NonNegativeFloat = 0.0
    """The weight of CycleGAN's L1 cycle loss. Above 0, both directions train against critics."""
    each_picture: bool = True
    """Correct each picture's own exposure, cast and contrast. False for tiles and video frames."""
    critic: str = "auto"
    """A pretrained ResNet-18: a folder, a name on Hugging Face, `none`, or `auto`."""
    subject: bool | None = None
    """With a pretrained critic: draw on a subject, or recolour the scene. None: by the textures."""
    width: PositiveInt | None = None
    """Channels of the field's finest layers. None: 32 with a pretrained critic, else 16."""
    crop: Annotated[int, Field(ge=2 * STRIDE, le=256, multiple_of=STRIDE)] = 96
    """The side of the squares that are trained on, if the pictures are that large."""
    steps: NonNegativeInt | None = None
    """Training steps; 0 maps the colours alone. None: by how the domains differ."""
    batch_size: PositiveInt = 3
    """Crops of each domain in a step."""
    learning_rate: PositiveFloat | None = None
    """Adam's rate at its peak. None: 0.018 with a pretrained critic, else 0.015."""

    @field_serializer("critic", when_used="json")
    def _without_path(self, critic: str) -> str:
        return f"the folder {Path(critic).resolve().name}" if Path(critic).is_dir() else critic


class PixelMap(Map[PixelSettings]):
    """Minimises λ E |v(z)|² + D(z + v(z), target), where z is a source in the target's colours.

    The field v is convolutional and starts at zero. The reverse is a second such map, which is
    fitted to undo the first. The dimensions are the domains' channels.
    """

    name = "pixels"
    settings_class = PixelSettings
    space = "photographs"
    can_overfit = False  # Its checks ask about the sample of pictures instead.
    has_path = True

    def exported(self, reverse: bool) -> nn.Module:
        return self.whole_picture(reverse)

    def whole_picture(self, reverse: bool = False) -> Translator:
        """A module from float pictures (n, channels, h, w) in [0, 1] to their translations."""
        return cast(Translator, self.parts["to_source" if reverse else "to_target"])

    def _fit(self, problem: Problem, run: Run) -> None:
        sets = cast(Sets, problem.domains)
        backbone = self._prepare(sets, run)
        _placed(self.parts, run)
        if not (steps := self.settings.steps):
            return
        if steps >= LONG:
            self._announce_time(steps, sets, backbone, run.device)
        if backbone and self._draws:
            sets = with_subjects(sets, self.whole_picture().colour, backbone)
            for reverse in self._directions:
                self._learn_subject(min(steps, MOST_SUBJECT_STEPS), reverse, sets[reverse], run)
        self._learn_field(steps, sets, backbone, run)
        if not self.settings.cycle:
            self._learn_reverse(min(steps // 3 + 1, MOST_REVERSE_STEPS), sets, run)
        if backbone:
            self._measure(sets, backbone, run)

    def _prepare(self, sets: Sets, run: Run) -> Backbone | None:
        """Fit the colours, and resolve the settings by what then still parts the domains."""
        s, colours = self.settings, (ColourTransport(), ColourTransport())
        for colour, (start, end) in zip(colours, (sets, sets[::-1])):
            colour.fit(start.palette, end.palette, each_picture=s.each_picture)
        if mask := colours[0].mask:
            announce("Both domains have one flat backdrop. It is matched apart from the rest.")
        each = [sets[1].moments(row) for row in sets[1].evenly_spaced(PROBED)]
        run.findings["reinhard"] = torch.stack(each).mean(0).tolist()
        seen = [list(own) for own in _seen(sets, colours[0], COMPARED)]
        critic, backbone = self._choose_critic(sets, colours[0], seen, run)
        x, y = (looks.textures(own, mask) for own in seen)
        subject = looks.patterned(x, y) if s.subject is None else s.subject
        self.settings = s.replace(critic=critic, subject=bool(backbone) and subject)
        steps, recipe = s.steps, self._recipe
        if backbone:
            how = "draws on each picture's subject" if subject else "recolours the whole scene"
            announce(f"With a pretrained critic, the field {how}. See --set subject.")
        elif steps is None and contents.left(run.findings.get("content")):
            steps = 0  # Even a critic on pixels would change what they show.
            announce("These may be slides or scans, so only their colours are mapped.")
        elif steps is None and looks.gap(x, y) <= looks.harmless_gap(x, y):
            steps = 0
            announce("Once their colours match, the textures are alike, so no field is trained.")
        side = max(2 * STRIDE, min(photo_set.side for photo_set in sets) // STRIDE * STRIDE)
        self.settings = self.settings.replace(
            steps=recipe.steps if steps is None else steps,
            crop=min(s.crop, side),
            width=s.width or recipe.width,
            learning_rate=s.learning_rate or recipe.learning_rate,
        )
        with run.seeded():
            self._build((sets[0].channels, sets[1].channels))
        self.whole_picture().colour, self.whole_picture(reverse=True).colour = colours
        return backbone

    def _choose_critic(
        self, sets: Sets, colour: ColourTransport, seen: list[list[Tensor]], run: Run
    ) -> tuple[str, Backbone | None]:
        """Where only the light or the grain differs, a pretrained critic would invent things."""
        asked = self.settings.critic
        if asked == "none" or self.settings.steps == 0:
            return "none", None
        name, run.findings["content"] = pretrained.DEFAULT if asked == "auto" else asked, {}
        try:
            backbone = Backbone(name)
        except RunError as error:
            if asked != "auto":
                raise
            warn(f"{error} The fit continues without a pretrained critic. See --set critic.")
            return "none", None
        found = run.findings["content"] = contents.compare(backbone, *_seen(sets, colour, PROBED))
        announce(
            "By what they show, a pretrained network tells the domain of {accuracy:.0%} of the "
            "pictures. Chance gives up to {chance:.0%}.".format(**found)
        )
        # Slides and scans have a backdrop or no top, and their content changes only on request.
        if asked == "auto" and (
            not contents.differ(found) or colour.mask or not contents.upright(backbone, *seen)
        ):
            return "none", None
        return name, backbone.to(run.device)

    def _announce_time(
        self, steps: int, sets: Sets, backbone: Backbone | None, device: torch.device
    ) -> None:
        seconds = []
        for count in (2, 2, 2 + TIMED):  # The first warms up, and the second times the setting up.
            start = time.monotonic()
            copy.deepcopy(self)._learn_field(count, sets, backbone, Run(device=device))
            seconds.append(time.monotonic() - start)
        minutes = 1.2 * steps * (seconds[2] - seconds[1]) / TIMED / 60  # With the shorter phases.
        announce(f"Training takes about {max(1, round(minutes))} min on this machine.")

    @torch.no_grad()
    def _measure(self, sets: Sets, backbone: Backbone, run: Run) -> None:
        """Note what the checks could not measure, since they have no pretrained network."""
        there, rows = self.whole_picture().eval(), sets[0].evenly_spaced(COMPARED)
        windows = [[part.to(self.device) for part in sets[0].window(row)] for row in rows]
        starts = [there.colour(*window).cpu() for window in windows]
        outputs = [there.part(*window).cpu() for window in windows]
        targets = (window for window, _ in sets[1].windows(2 * COMPARED))
        made = contents.progress_made(backbone.cpu(), starts, outputs, targets)
        run.findings["content"]["progress"] = made
        if subjects := sets[0].subjects:
            marks = (middle(subjects[row]) for row in rows)
            run.findings["background"] = looks.spilt(starts, outputs, marks)

    def _learn_subject(self, steps: int, reverse: bool, photo_set: PhotoSet, run: Run) -> None:
        """Teach a field where the subject is, so that applying it needs no pretrained network."""
        s, translator = self.settings, self.whole_picture(reverse)
        field = translator.field
        assert field is not None
        descent = Descent(translator.parameters(), 1.5 * self._rate, steps)

        def step(i: int) -> dict[str, Tensor]:
            crops = photo_set.crops(2 * s.batch_size, s.crop, run)
            logits = field.subject(translator.colour(crops.pictures, crops.whole))
            descent.descend(loss := _subject_loss(logits, crops), i)
            return {"loss": loss}

        run.loop("subject", steps, step, {"translator": translator, "descent": descent})

    def _learn_field(self, steps: int, sets: Sets, backbone: Backbone | None, run: Run) -> None:
        """Adversarial training, against a critic for each direction."""
        s, recipe = self.settings, self._recipe
        arrived = [self._arrived(sets, side) for side in (0, 1)]
        translators = nn.ModuleList(map(self.whole_picture, self._directions))
        with run.seeded():
            critics = [
                Critic(backbone, target.crops(32, s.crop, run).pictures, recipe.magnifications)
                for target, _ in zip(sets[::-1], self._directions)
            ]
        heads = _placed(nn.ModuleList(critics), run)
        descent = Descent(translators.parameters(), self._rate, steps, betas=(0.5, 0.99))
        ascent = Descent(heads.parameters(), recipe.critic_rate, steps, betas=(0.0, 0.99))
        average = Average(translators)

        def shown(pictures: Tensor, subjects: Tensor) -> tuple[Tensor, Tensor]:
            return close_ups(pictures, subjects, run) if backbone else (pictures, subjects)

        def step(i: int) -> dict[str, Tensor]:
            batches = [photo_set.crops(s.batch_size, s.crop, run) for photo_set in sets]
            fakes, critic_losses, cost, others = [], [], [], []
            for reverse, critic in zip(self._directions, critics):
                crops, real = batches[::-1] if reverse else batches
                there, back = self.whole_picture(reverse), self.whole_picture(not reverse)
                outputs, starts, velocities, logits = there.step(crops.pictures, crops.whole)
                fakes.append(critic.features(*shown(outputs, crops.subjects)))
                real_features = critic.features(*shown(real.pictures, real.subjects))
                critic_losses.append(critic.loss(fakes[-1], real_features))
                cost.append(_transport_cost(starts, velocities, crops.subjects, recipe))
                others.append(SUBJECT_WEIGHT * self._draws * _subject_loss(logits, crops))
                if s.cycle:
                    returned = back.step(outputs, arrived[reverse][crops.rows])[0]
                    others.append(s.cycle * (returned - crops.pictures).abs().mean())
            ascent.descend(_total(critic_losses), i)
            discrepancy = _total([critic.discrepancy(fake) for critic, fake in zip(critics, fakes)])
            loss = s.transport * _total(cost) + discrepancy + _total(others)
            descent.descend(loss, i)
            average.update(i)
            return {"loss": loss, "cost": _total(cost), "discrepancy": discrepancy}

        state = {"translators": translators, "average": average, "critics": heads}
        run.loop("pixels", steps, step, {**state, "descent": descent, "ascent": ascent})
        translators.load_state_dict(average.module.state_dict())

    def _learn_reverse(self, steps: int, sets: Sets, run: Run) -> None:
        """Regress the sources on their own outputs."""
        s, there, back = self.settings, self.whole_picture(), self.whole_picture(reverse=True)
        descent, arrived = Descent(back.parameters(), self._rate, steps), self._arrived(sets, 0)

        def step(i: int) -> dict[str, Tensor]:
            crops = sets[0].crops(s.batch_size, s.crop, run)
            with torch.no_grad():
                outputs = there.step(crops.pictures, crops.whole)[0]
            loss = (back.step(outputs, arrived[crops.rows])[0] - crops.pictures).abs().mean()
            descent.descend(loss, i)
            return {"loss": loss}

        run.loop("reverse", steps, step, {"back": back, "descent": descent})

    def _arrived(self, sets: Sets, side: int) -> Tensor:
        """The statistics of one side's whole outputs, which crops do not give."""
        palette = sets[side].palette.to(self.device)
        return self.whole_picture(bool(side)).colour.statistics_after(palette)

    @property
    def _draws(self) -> bool:
        """Against pixels alone, a drawn texture would become a fine hatching."""
        return self.settings.critic != "none" and self.settings.subject is not False

    @property
    def _recipe(self) -> Recipe:
        return SUBJECT if self._draws else TEXTURE if self.settings.critic == "none" else SCENE

    @property
    def _rate(self) -> float:
        assert self.settings.learning_rate is not None
        return self.settings.learning_rate

    @property
    def _directions(self) -> tuple[bool, ...]:
        """The values of `reverse` that train against a critic."""
        return (False, True) if self.settings.cycle else (False,)

    def _build(self, dimensions: tuple[int, int]) -> None:
        s = self.settings
        for name, channels in zip(("to_source", "to_target"), dimensions):
            field = PixelField(s.width, draws=self._draws) if s.steps and s.width else None
            self.parts[name] = Translator(field, channels)

    def _move(self, rows: Tensor, reverse: bool, time: float) -> Tensor:
        raise InputError(NO_ROWS)


def _seen(sets: Sets, colour: ColourTransport, count: int) -> list[Iterator[Tensor]]:
    """The middles of some sources in the target's colours, and of some targets."""
    starts = (colour(*window) for window in sets[0].windows(count))
    return [starts, (window for window, _ in sets[1].windows(count))]


def _transport_cost(starts: Tensor, velocities: Tensor, subjects: Tensor, recipe: Recipe) -> Tensor:
    weights = recipe.cost + (OUTSIDE - recipe.cost) * (1 - subjects) ** 2
    cost = (weights * velocities.square()).mean()
    if recipe.smears is None:
        return cost
    grey, *coloured = looks.invented(starts, velocities).square().mean((0, 2, 3))
    return cost + recipe.smears[0] * grey + recipe.smears[1] * sum(coloured)


def _subject_loss(logits: Tensor, crops: Crops) -> Tensor:
    subjects = functional.adaptive_avg_pool2d(crops.subjects, logits.shape[2])
    return functional.binary_cross_entropy_with_logits(logits + SURE, subjects)


def _total(losses: list[Tensor]) -> Tensor:
    return torch.stack(losses).sum()


def _placed(networks: nn.Module, run: Run) -> nn.Module:
    return networks.to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
