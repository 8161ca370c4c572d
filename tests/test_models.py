import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file

import unpaired
from unpaired import InputError, Matching, Potential
from unpaired.core import storage


@pytest.fixture
def model(random):
    fitted = Potential(width=4).fit(*random.normal(size=(2, 12, 2)))
    fitted.save("model")
    return fitted


def test_a_model_describes_itself_and_is_saved_again_unchanged(model):
    with safe_open("model", "pt") as file:
        (text,) = file.metadata().values()
    record = json.loads(text)
    assert record["format_version"] == 3 and record["method"] == "potential"
    assert record["settings"]["steps"] == model.settings.steps is not None
    unpaired.load("model").save("again")
    assert Path("again").read_bytes() == Path("model").read_bytes()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-10], "damaged"),
        (lambda content: content[:-10] + b"\x55" + content[-9:], "checksum"),
        (lambda content: b"", "not a model"),
        (lambda content: pickle.dumps({"weights": 1}), "not a model"),
        (
            lambda content: content.replace(b'format_version\\": 3', b'format_version\\": 9'),
            "Upgrade",
        ),
    ],
)
def test_damaged_and_newer_files_get_a_clear_error(damage, message, model):
    Path("model").write_bytes(damage(Path("model").read_bytes()))
    with pytest.raises(InputError, match=message):
        unpaired.load("model")


def test_a_foreign_file_gets_a_clear_error():
    save_file({"weight": torch.zeros(1)}, "model")
    with pytest.raises(InputError, match="not a model made by unpaired"):
        unpaired.load("model")


def test_loading_never_imports_the_cost(random):
    Path("private_cost.py").write_text("import torch\ndef cost(x, y): return torch.cdist(x, y)\n")
    x, y = random.normal(size=(2, 20, 2))
    Matching(cost="private_cost:cost", steps=2, couplings=1).fit(x, y).save("model")
    del sys.modules["private_cost"]
    assert unpaired.load("model").transform(x).shape == x.shape
    assert "private_cost" not in sys.modules


def test_each_domain_may_have_the_users_own_encoder(random):
    x, y = random.normal(size=(200, 2, 3)), random.lognormal(2, size=(200, 6))
    functions = {
        "encoder": (lambda batch: batch.flatten(1), torch.log),
        "decoder": (lambda codes: codes.view(-1, 2, 3), torch.exp),
    }
    Potential(width=4, steps=20, **functions).fit(x, y).save("model")
    with pytest.raises(InputError, match="encoder="):
        unpaired.load("model")
    model = unpaired.load("model", **functions)
    assert np.log(model.transform(x)).mean() == pytest.approx(2, abs=0.2)
    assert np.allclose(model.inverse_transform(model.transform(x)), x, atol=1e-2)


@pytest.mark.parametrize(
    "changes", [{"columns": [10**9, 10**9]}, {"settings": {"width": 10**9}}, {"columns": [3, 3]}]
)
def test_sizes_in_a_header_allocate_nothing(changes, model):
    tensors, record = storage.read(Path("model"))
    storage.write(Path("model"), tensors, record | changes)
    with pytest.raises(InputError, match="do not have the sizes"):
        unpaired.load("model")
