"""The flow on pixels: when it is chosen, what it learns, and what its verdict catches."""

import json
import logging
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import pytest
import samples
import torch
from PIL import Image
from pretend_gpu import pretended
from scenes import as_bytes, decibels, dim, noisy, scenes, write, write_resnet

from unpaired import InputError, evaluate, fit, load
from unpaired.checks.photographs import check_background, check_content
from unpaired.core.errors import RunError
from unpaired.evaluation.pictures import psnr, ssim
from unpaired.fitting.choice import by_request
from unpaired.fitting.request import Request
from unpaired.formats import open_input
from unpaired.formats.images.photo import Photo
from unpaired.maps import pixels
from unpaired.photos import critic, looks, pretrained, reinhard, subjects
from unpaired.photos.colour import ColourTransport
from unpaired.photos.field import blurred
from unpaired.photos.photo_set import PhotoSet, floats
from unpaired.photos.translator import Translator
from unpaired.training import loop

pytestmark = pytest.mark.filterwarnings("ignore:the verdict is")
A, B, NEW = scenes(40, 0), scenes(40, 1), scenes(8, 2)
SMALL = {"critic": "none", "width": 4, "crop": 32}
SMEAR = torch.zeros(3, 56, 64)
SMEAR[1:, 16:32, 20:44] = 0.2  # Cyan.


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def brightener():
    return fit(as_bytes(dim(A)), as_bytes(B), **SMALL)


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    return write_resnet(tmp_path_factory.mktemp("resnet"))


def objections(model, source, target, **known):
    checks = evaluate(model, as_bytes(source), as_bytes(target), **known)["checks"]
    return {check["name"] for check in checks if check["answer"] == "fail"}


def test_the_choice_follows_the_pictures_and_the_settings():
    def chosen(rows, **settings):
        inputs = [open_input(as_bytes(rows))] * 2
        choice = by_request(Request(inputs, settings=settings), settings, inputs)
        return choice.methods == ["pixels"], choice.reason

    aligned = (A + A[0]) / 2
    assert chosen(A) == (True, chosen(A, steps=5, cost="euclidean")[1])
    assert "not aligned" in chosen(A)[1] and "small and aligned" in chosen(aligned)[1]
    assert chosen(aligned[:8].repeat(5, 1).repeat(5, 2))[0] and chosen(aligned, transport=1)[0]
    for settings in ({"image_size": 32}, {"autoencoder": {"steps": 2}}, {"couplings": 1}):
        assert not chosen(A, **settings)[0]
    assert not chosen(A[:, :32, :32])[0]


def test_a_change_of_colour_needs_no_field_and_is_found_both_ways(brightener):
    assert (brightener.method, brightener.settings.steps) == ("pixels", 0) and brightener.reliable
    dark = as_bytes(dim(NEW))
    assert decibels(brightener.transform(dark), NEW) > 30
    assert decibels(brightener.inverse_transform(as_bytes(NEW)), dim(NEW)) > 40
    assert (brightener.transform(dark, time=0) == dark).all()
    assert decibels(brightener.transform(dark, time=0.5), (NEW + dim(NEW)) / 2) > 35


def test_a_lamp_in_a_dark_room_keeps_its_contrast(brightener):
    room = dim(NEW[:1])
    room[0, :4, :40] = np.linspace(0.5, 0.95, 40)[:, None]
    lamp = brightener.transform(as_bytes(room))[0, 0, :40].astype(int)
    assert (np.diff(lamp, axis=0) >= 0).all() and (lamp[-1] - lamp[0] >= 20).all()
    assert (lamp[:-1] < 255).all()


def test_the_field_removes_noise_that_colours_cannot():
    given = as_bytes(noisy(A)), as_bytes(B)
    plain, model = (fit(*given, steps=steps, **SMALL) for steps in (0, 80))
    found = [decibels(one.transform(as_bytes(noisy(NEW))), NEW) for one in (plain, model)]
    assert found[1] > found[0] + 2
    assert [check.name for check in plain.assessment.objections] == ["texture"]


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        (lambda x: x.flip(2, 3), "scene"),
        (lambda x: x + 0.02 * (torch.arange(x.shape[3]) % 4 == 0), "grid"),
        (lambda x: x + 0.01 * (-1) ** (torch.arange(64) + torch.arange(56)[:, None]), "grid"),
        (lambda x: x * torch.tensor([1, 1, 0.8])[:, None, None], "colour"),
        (lambda x: x + SMEAR, "smears"),
        (lambda x: torch.where(x > 0.75, 1, x), "highlights"),
        (lambda x: x.mean((2, 3), keepdim=True).expand_as(x), "round_trip"),
    ],
)
def test_each_fault_fails_its_check(brightener, monkeypatch, fault, name):
    there, part = brightener.map.whole_picture(), Translator.part
    monkeypatch.setattr(there, "part", lambda *given: fault(part(there, *given)), raising=False)
    assert name in objections(brightener, dim(A), B)


@pytest.mark.parametrize("steps", [0, 2])
def test_more_transport_is_advised_only_where_a_field_was_trained(monkeypatch, steps):
    given = as_bytes(dim(A[:8])), as_bytes(B[:8])
    model, part = fit(*given, steps=steps, **SMALL), Translator.part
    monkeypatch.setattr(Translator, "part", lambda *given: part(*given) + SMEAR)
    checks = {check["name"]: check for check in evaluate(model, *given)["checks"]}
    assert checks["smears"]["answer"] == "fail"
    assert ("transport" in checks["smears"]["sentence"]) == bool(steps)


def test_swapped_sides_are_doubted_and_few_scenes_are_unknown(brightener, caplog):
    assert not objections(brightener, dim(A), B)
    assert "colour" in objections(brightener, B, dim(A))
    brightener.transform(as_bytes(B[:1]))
    assert "much brighter" in caplog.text and "inverse_transform" in caplog.text
    tints = np.random.default_rng(0).uniform(0.4, 1, (2, 8, 1, 1, 3))
    few = fit(as_bytes(A[:8] * tints[0]), as_bytes(B[:8] * tints[1]), **SMALL)
    assert few.verdict == "unknown" and "more pictures" in few.assessment.objections[0].sentence


def test_the_command_works_with_no_network_and_scores_pairs_by_name(unpaired):
    for name, rows in {"a": dim(A), "b": B, "dark": dim(NEW), "bright": NEW}.items():
        write(name, rows)
    fitted = unpaired(*"fit a b -o m --strict".split(), status=3)
    assert "Verdict: unknown" in fitted.stdout and "critic=none" in fitted.stderr
    assert "Method: pixels" in fitted.stdout and "without a pretrained critic" in fitted.stderr
    assert "Clipped pixels" in unpaired(*"apply m dark -o out --detail".split()).stderr
    found = json.loads(unpaired(*"evaluate m dark bright --json".split()).stdout)
    assert found["paired_pictures"] == 8 and found["checks"][0]["name"] == "pairs"
    assert found["map"]["psnr"] > 30 > 15 > found["identity"]["psnr"] and found["reliable"]
    assert evaluate("m", "out", "bright")["identity"]["psnr"] == pytest.approx(found["map"]["psnr"])
    numbered = unpaired(*"evaluate m a b".split())
    assert "different scenes" in numbered.stderr and "\npairs" not in numbered.stdout


def test_each_pair_is_scored_beside_the_simple_method_and_the_worst_come_first(
    brightener, unpaired
):
    truths = NEW.copy()
    truths[5] = dim(NEW[5])
    write("dark", dim(NEW))
    write("bright", truths)
    brightener.save("m")
    found = evaluate("m", "dark", "bright")
    worst, *others = found["pictures"]
    assert worst["name"] == "5.png" and worst["identity"]["psnr"] == 100 and len(others) == 7
    assert all(own["map"]["psnr"] > own["reinhard"]["psnr"] > 20 for own in others)
    assert found["reinhard"]["discrepancy"] < found["identity"]["discrepancy"] / 10
    shown = unpaired(*"evaluate m dark bright --report r.html".split()).stdout
    assert "reinhard" in shown and "made 1 worse" in shown and "\n5.png" in shown
    assert "The middles of 5.png" in Path("r.html").read_text().split("farthest")[1]


def test_one_pair_is_scored_whatever_its_names(brightener, unpaired):
    brightener.save("m")
    for name, picture in (("dark.png", dim(NEW[0])), ("lit.png", NEW[0])):
        Image.fromarray(as_bytes(picture)).save(name)
    found = json.loads(unpaired(*"evaluate m dark.png lit.png --json".split()).stdout)
    assert found["map"]["psnr"] > 30 > found["reinhard"]["psnr"] and found["verdict"] == "unknown"
    assert "PSNR" in unpaired(*"evaluate m dark.png lit.png --report r.html".split()).stdout
    assert "in a folder" in unpaired(*"apply m dark.png -o out".split(), status=2).stderr


def test_a_map_that_the_simple_method_beats_is_doubted():
    source, given = (befallen(own, "cast", 0) for own in (A, NEW))
    assert "simpler" in objections(
        colours_alone(source, B, each_picture=False), given, NEW, paired=True
    )


def test_true_pairs_outrank_the_texture_only_if_they_show_that_noise_went(brightener, monkeypatch):
    there, part = brightener.map.whole_picture(), Translator.part
    given = dim(noisy(noisy(NEW)))
    assert "texture" in objections(brightener, given, NEW, paired=True)

    def denoised(pictures, whole):
        found = part(there, pictures, whole)
        truth = min(map(floats, as_bytes(NEW)), key=lambda own: (own - found).abs().sum())
        return truth.lerp(blurred(truth, 1), 0.7)

    monkeypatch.setattr(there, "part", denoised, raising=False)
    checks = evaluate(brightener, as_bytes(given), as_bytes(NEW), paired=True)["checks"]
    assert [check["name"] for check in checks if check["overridden_by"]] == ["texture"]


def test_reinhards_transfer_gives_the_moments_that_it_aims_at():
    x, y = (floats(as_bytes(picture)) for picture in (dim(A[0]), B[0]))
    red = reinhard.to_lab(torch.tensor([1.0, 0, 0]).view(1, 3, 1, 1)).flatten()
    assert red.tolist() == pytest.approx([53.2 + 16, 80.1, 67.2], abs=0.1)
    moved = reinhard.transfer(x, reinhard.moments(x), reinhard.moments(y))
    assert torch.allclose(reinhard.moments(moved), reinhard.moments(y), atol=1)


def test_an_autoencoder_is_scored_on_pairs_too():
    samples.write_discs("red", "red")
    samples.write_discs("blue", "blue")
    found = evaluate(fit("red", "blue", "mean_shift", autoencoder={"steps": 2}), "red", "red")
    assert found["identity"]["psnr"] == 100 and found["map"]["psnr"] < 30


def test_psnr_and_ssim_have_their_known_values():
    x = torch.full((1, 3, 300, 20), 0.2)
    assert psnr(x, x + 0.1) == pytest.approx(20)
    assert ssim(x, x + 0.2) == pytest.approx((0.16 + 1e-4) / (0.2 + 1e-4), abs=1e-3)
    stripes = 0.1 * (-1) ** torch.arange(20)
    assert ssim(x + stripes, x - stripes) == pytest.approx((9e-4 - 0.02) / (9e-4 + 0.02), abs=1e-3)


def colours_alone(source, target, **settings):
    return fit(as_bytes(source), as_bytes(target), "pixels", steps=0, **settings)


def befallen(pictures, kind, seed):
    """Each picture with an exposure, a cast or a contrast of its own."""
    draws = np.random.default_rng(seed).uniform(-1, 1, (len(pictures), 1, 1, 3))
    if kind == "contrast":
        return 0.5 + (pictures - 0.5) * 0.45 * 2 ** draws[..., :1]
    return pictures * 0.45 * 2 ** (draws if kind == "cast" else draws[..., :1])


@pytest.mark.parametrize("kind", ["exposure", "cast", "contrast"])
def test_a_picture_loses_what_varies_in_the_sources_alone(kind):
    source, target = befallen(scenes(60, 3), kind, 0), scenes(60, 4)
    given = as_bytes(befallen(NEW[:1].repeat(10, 0), kind, 1))  # One scene, ten times.
    own, fixed = (
        colours_alone(source, target, each_picture=each).transform(given).std(0).mean()
        for each in (True, False)
    )
    assert own < fixed / 2


def test_a_picture_keeps_its_own_look_where_the_change_is_the_same_for_all():
    source, target = (befallen(scenes(60, seed), "cast", seed) for seed in (3, 4))
    colour = colours_alone(source * [1, 0.8, 0.6], target).map.whole_picture().colour
    assert colour.exposure[2] > 0.8 and colour.keeps.min() > 0.8


def test_a_clipped_sky_does_not_turn_cyan_by_night():
    day, night = 0.3 + 0.7 * A, 0.3 * B
    day[:, :2], night[:, :2] = 1, 1  # Glare, and lamps.
    sky = 0.3 + 0.7 * NEW[:1]
    sky[:, :8] = 0.85, 1, 1
    red, green, _ = colours_alone(day, night).transform(as_bytes(sky))[0, 0, 0].astype(int)
    assert green - red < 255 * 0.15 * 1.2


def test_with_one_exposure_for_all_tiles_agree_with_their_picture():
    source, picture = befallen(A, "exposure", 0), as_bytes(dim(NEW[:1]))
    picture[:, :, :32] //= 3
    for each, agree in ((False, True), (True, False)):
        model = colours_alone(source, B, each_picture=each)
        assert (
            model.transform(picture)[:, :, :32] == model.transform(picture[:, :, :32])
        ).all() == agree


@pytest.mark.parametrize(("steps", "brighter"), [(0, 0), (20, 0), (0, 6)])
def test_bare_glass_stays_glass_whatever_its_share(steps, brighter, random):
    def slides(tissue, columns, glass):
        tiles = 0.7 * tissue + 0.05
        tiles[:, :, :columns] = glass / 255 + random.normal(0, 0.004, tiles[:, :, :columns].shape)
        return as_bytes(tiles)

    stain, given = np.array([1, 0.7, 0.9]), slides(NEW * [1, 0.7, 0.9], 26, 240)
    source, target = slides(A * stain, 26, 240), slides(B, 13, 240 + brighter)
    model = fit(source, target, "pixels", steps=steps, **SMALL)
    outputs = model.transform(given).astype(int)
    assert np.abs(outputs - given - brighter)[:, :, :26].max() <= 3
    errors = [
        np.abs(own - slides(NEW, 26, 240).astype(int))[:, :, 26:].mean() for own in (outputs, given)
    ]
    if not steps:  # So few steps only show that a field cannot paint the glass.
        assert errors[0] < errors[1] / 2
        assert "colour" not in {check.name for check in model.assessment.objections}


def test_what_it_cannot_do_is_refused():
    given = as_bytes(A), as_bytes(B)
    for arguments, settings, cause in [
        ((A[:, 0, 0], B[:, 0, 0]), {}, "not rows of numbers"),
        (given, {"image_size": 32}, "no autoencoder"),
        ((given[0][:7], given[1]), {}, "at least 8"),
        (given, {"critic": "."}, "must hold model.safetensors"),
    ]:
        with pytest.raises(InputError, match=cause):
            fit(*arguments, "pixels", **settings)
    with pytest.raises(RunError, match="could not be downloaded"):
        fit(*given, critic="nobody/nothing")


def test_the_backbone_is_the_network_that_its_folder_holds(resnet, monkeypatch):
    monkeypatch.setattr("unpaired.training.images.has_bfloat16", lambda: False)
    folder, network = resnet
    x = torch.from_numpy(NEW).float().movedim(3, 1)
    expected = torch.nn.Sequential(*list(network.children())[:7])(pretrained.standardised(x))
    assert torch.allclose(pretrained.Backbone(str(folder))(x, 3)[-1], expected, atol=1e-3)


def test_the_subject_is_where_the_domains_differ(resnet):
    plain, striped = scenes(24, 3, (128, 128)).reshape(2, 12, 128, 128, 3)
    striped[:, :48, :48] = np.arange(48)[:, None] // 2 % 2
    photo_sets = [
        PhotoSet.of(map(Photo, as_bytes(rows)), 12, 2**20, 0) for rows in (plain, striped)
    ]
    _, found = subjects.with_subjects(
        photo_sets, ColourTransport(), pretrained.Backbone(str(resnet[0]))
    )
    share = torch.cat(found.subjects).float().mean(0) / 255
    assert share[:40, :40].mean() > 0.6 and share[80:].mean() < 0.05


def test_close_ups_are_taken_of_the_subject():
    marks = torch.zeros(16, 1, 48, 48)
    marks[:, :, 36:, :12] = 1
    shown, marked = critic.close_ups(marks.expand(-1, 3, -1, -1) / 2, marks, loop.Run())
    assert shown.shape == (16, 3, 32, 32) and (2 * shown == marked).all()
    assert marked.sum() > 0.7 * marks.sum()  # Squares at random would hold a sixth.


@pytest.mark.parametrize(("rows", "answer"), [(slice(24), "pass"), (slice(32, 56), "fail")])
def test_a_hatching_fails_only_beside_the_subject(rows, answer):
    starts = [floats(picture) for picture in as_bytes(A[:8])]
    mark, hatching = torch.zeros(1, 1, 56, 64), torch.zeros(56, 64)
    mark[:, :, :32], hatching[rows] = 1, 0.1 * (1.1 * torch.arange(64)).sin()
    spilt = looks.spilt(starts, [start + hatching for start in starts], [mark] * 8)
    assert check_background(spilt).answer == answer


def test_a_change_is_invented_only_where_it_follows_nothing():
    start = floats(as_bytes(A[0]))
    recoloured = looks.invented(start, start.flip(1) - start).square().mean()
    assert recoloured < looks.invented(start, SMEAR[None]).square().mean() / 3


@pytest.fixture
def seeing(resnet, monkeypatch):
    """Settings under which the fit decides on a pretrained critic."""
    monkeypatch.setattr(pretrained, "DEFAULT", str(resnet[0]))
    return SMALL | {"critic": "auto", "steps": 2}


def content(model):
    return next(check for check in model.checks if check.name == "content")


def barred(pictures, strength):
    return pictures + strength * (np.arange(64)[:, None] // 8 % 2 - 0.5)


def outdoors(pictures):
    """Under a sky whose light differs from picture to picture."""
    sky = np.linspace(1, 0, 56)[:, None, None] ** 4
    return pictures + sky * (0.5 + 0.5 * pictures[:, :1, :1] - pictures)


def test_noise_is_no_change_of_content(seeing):
    model = fit(as_bytes(A + 1.4 * (noisy(A) - A)), as_bytes(B), **seeing)
    assert model.settings.critic == "none" and content(model).answer == "pass"


def test_a_change_of_content_that_training_leaves_is_doubted(seeing):
    source, target = (as_bytes(outdoors(own)) for own in (A, barred(B, 0.3)))
    model = fit(source, target, "pixels", **seeing, subject=False)
    assert model.settings.critic != "none" and content(model).answer == "fail"
    assert {point["phase"] for point in model.history} == {"pixels", "reverse"}
    assert model.map.whole_picture().field.draw is None
    assert check_content(model.findings["content"] | {"progress": 60}).answer == "pass"


@pytest.mark.parametrize("glass", [0, 14])
def test_what_slides_show_is_left_and_the_verdict_says_so(seeing, glass):
    """They have no top, or else a backdrop."""
    source, target = 0.7 * A, 0.7 * barred(B, 0.5)
    source[:, :glass] = target[:, :glass] = 0.94
    model = fit(as_bytes(source), as_bytes(target), "pixels", **seeing | {"steps": None})
    assert model.settings.steps == 0 and content(model).answer == "unknown"
    assert "texture" not in {check.name for check in model.checks}


def test_with_no_network_to_rule_slides_out_no_field_is_trained():
    source, target = 0.7 * A, 0.7 * barred(B, 0.5)
    model = fit(as_bytes(source), as_bytes(target), "pixels", **SMALL | {"critic": "auto"})
    assert model.settings.steps == 0 and model.verdict == "unknown"
    assert 'critic="none"' in content(model).sentence


def test_a_field_that_is_trained_with_no_network_is_checked_for_texture():
    model = fit(as_bytes(noisy(A)), as_bytes(B), "pixels", **SMALL | {"critic": "auto", "steps": 2})
    assert "texture" in {check.name for check in model.assessment.objections}


def test_a_long_fit_says_how_long_and_is_not_changed_by_timing_itself(monkeypatch, caplog):
    given, settings = (as_bytes(noisy(A[:8])), as_bytes(B[:8])), SMALL | {"steps": 3}
    caplog.set_level(logging.INFO, "unpaired")
    short = fit(*given, **settings)
    assert "takes about" not in caplog.text
    monkeypatch.setattr(pixels, "LONG", 3)
    assert (fit(*given, **settings).transform(given[0]) == short.transform(given[0])).all()
    assert "Training takes about 1 min" in caplog.text


@pytest.mark.parametrize("lines", [24, 56])
def test_detail_that_differs_everywhere_is_no_pattern(lines):
    other = B.copy()
    other[:, :lines] = barred(other[:, :lines], 0.5)
    x, y = (looks.textures([floats(own) for own in as_bytes(side)]) for side in (A, other))
    assert looks.gap(x, y) > 2 and looks.patterned(x, y) == (lines == 24)


def test_a_pattern_is_drawn_on_a_subject(seeing, monkeypatch):
    striped = B[:16].copy()
    striped[:, :32] = np.arange(64)[:, None] // 4 % 2
    model = fit(as_bytes(outdoors(A[:16])), as_bytes(outdoors(striped)), **seeing, cycle=1)
    assert {point["phase"] for point in model.history} == {"subject", "pixels"}
    later = evaluate(model, as_bytes(A[:8]), as_bytes(B[:8]))["checks"]
    assert "background" in {check["name"] for check in later}
    model.save("m")
    monkeypatch.delattr(pretrained, "model_file")
    assert (load("m").transform(as_bytes(NEW)) == model.transform(as_bytes(NEW))).all()


def test_an_interrupted_fit_resumes_to_the_same_model(monkeypatch, caplog):
    given, settings = (as_bytes(noisy(A[:8])), as_bytes(B[:8])), SMALL | {"steps": 8}
    fit(*given, **settings).save("whole")
    crops, calls = PhotoSet.crops, iter(range(99))

    def failing(*arguments):
        if next(calls) == 9:
            raise KeyboardInterrupt
        return crops(*arguments)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(PhotoSet, "crops", failing)
    with pytest.raises(KeyboardInterrupt):
        fit(*given, checkpoints="kept", **settings)
    caplog.set_level(logging.INFO, "unpaired")
    fit(*given, checkpoints="kept", **settings).save("resumed")
    assert "Resuming pixels at step 4" in caplog.text
    assert Path("resumed").read_bytes() == Path("whole").read_bytes()


@pytest.mark.parametrize("cycle", [0, 1])
def test_no_tensor_strays_on_a_pretended_gpu(resnet, cycle):
    given, settings = (as_bytes(A[:8]), as_bytes(B[:8])), SMALL | {"critic": str(resnet[0])}
    with pretended() as gpu:
        model = fit(*given, device=gpu, steps=1, cycle=cycle, **settings)
        assert model.inverse_transform(given[1][:1]).shape == (1, 56, 64, 3)
        assert next(model.map.parts.parameters()).device == gpu
