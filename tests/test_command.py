import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples
from gensim.models import KeyedVectors
from PIL import Image
from safetensors.numpy import save_file

QUICK = ("--set", "steps=30", "--set", "width=8")


@pytest.fixture
def shifted(random):
    np.save("a.npy", random.normal(size=(400, 3)).astype("f2"))
    np.save("b.npy", random.integers(3, 8, size=(500, 3)))


def test_help_does_not_import_torch():
    code = "import sys, unpaired.cli as c; c.main(['--help'], standalone_mode=False)"
    code += "; assert 'torch' not in sys.modules"
    assert (
        b"lexicon"
        in subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout
    )


def test_arrays(unpaired, shifted, folder):
    fitted = unpaired("fit", "a.npy", "b.npy", "-o", "m", "--balanced", *QUICK)
    assert "Method: potential" in fitted.stdout
    for time in (0.5, 1):
        unpaired("apply", "m", "a.npy", "-o", "there.npy", "--time", time)
        assert np.load("there.npy").mean() == pytest.approx(5 * time, abs=0.2)
    unpaired("apply", "m", "there.npy", "-o", "back.npy", "--reverse")
    assert np.allclose(np.load("back.npy"), np.load("a.npy"), atol=5e-3)  # Half precision.

    Path("pairs.csv").write_text("source,target\n" + "".join(f"{i},{i}\n" for i in range(50)))
    scores = json.loads(
        unpaired("evaluate", "m", "a.npy", "there.npy", "--pairs", "pairs.csv", "--json").stdout
    )
    assert scores["reliable"] is True and scores["coverage"] == 100
    assert scores["map"]["p_at_1"] == 100 > scores["identity"]["p_at_1"]
    assert scores["map"]["monge_gap"] < 1e-3 and scores["identity"]["transport_cost"] == 0
    assert "Verdict: doubtful" in unpaired("evaluate", "m", "b.npy", "a.npy").stdout
    assert not list(folder.glob(".*"))


def test_tables_keep_their_other_columns_and_their_dialect(unpaired, random):
    ids = [f"{i:04}" for i in range(200)]
    for name, shift, order in (
        ("a", 0, ["id", "x", "note", "y"]),
        ("b", 5, ["y", "x", "id", "note"]),
    ):
        frame = pd.DataFrame(
            {
                "id": ids,
                "note": "NA",
                "x": random.normal(shift, size=200),
                "y": random.normal(-shift, size=200),
            }
        )
        frame[order].to_csv(f"{name}.csv", sep=";", decimal=",")
    assert (
        "Fitted columns: x, y"
        in unpaired("fit", "a.csv", "b.csv", "-o", "m", "--set", "ignore=id", *QUICK).stdout
    )
    unpaired("apply", "m", "b.csv", "-o", "out.csv", "--reverse")
    out = pd.read_csv(
        "out.csv", sep=";", decimal=",", dtype={"id": str}, keep_default_na=False, index_col=0
    )
    assert (
        list(out) == ["y", "x", "id", "note"]
        and out["id"].tolist() == ids
        and set(out["note"]) == {"NA"}
    )
    assert np.allclose(out[["x", "y"]].mean(), 0, atol=0.4)


def test_parquet_embeddings_of_two_sizes(unpaired):
    x, y = samples.embeddings(target_dimensions=20)
    pd.DataFrame({"id": range(600), "old": list(x)}).to_parquet("a.parquet")
    pd.DataFrame({"new": list(y)}).to_parquet("b.parquet")
    assert "16 and 20 dimensions" in unpaired("fit", "a.parquet", "b.parquet", "-o", "m").stdout
    unpaired("apply", "m", "a.parquet", "-o", "out.parquet")
    out = pd.read_parquet("out.parquet")
    assert out["id"].tolist() == list(range(600))
    assert ((np.stack(out["old"]) * y).sum(1) / np.linalg.norm(y, axis=1)).mean() > 0.99


def test_words(unpaired):
    x, y = samples.embeddings()
    samples.write_vectors("en.vec", x, "en")
    samples.write_vectors("fr.vec", y, "fr")
    assert "Verdict: reliable" in unpaired("fit", "en.vec", "fr.vec", "-o", "m").stdout
    unpaired("apply", "m", "en.vec", "-o", "out.vec")
    ours, theirs = (KeyedVectors.load_word2vec_format(name) for name in ("out.vec", "fr.vec"))
    assert theirs.most_similar(ours["en7"])[0][0] == "fr7"

    result = unpaired("lexicon", "m", "en.vec", "fr.vec", "fr3", "missing", "--reverse", "--top", 2)
    assert result.stdout.startswith("fr3\ten3\t") and len(result.stdout.splitlines()) == 2
    assert "'missing'" in result.stderr
    assert len(unpaired("lexicon", "m", "en.vec", "fr.vec", "--top", 1).stdout.splitlines()) == 600
    Path("pairs.txt").write_text("en1 fr1\nen2 fr2\nen3 fr4\nowl hibou\n")
    scores = json.loads(
        unpaired("evaluate", "m", "en.vec", "fr.vec", "--pairs", "pairs.txt", "--json").stdout
    )
    assert scores["map"]["p_at_1"] == pytest.approx(200 / 3) and scores["coverage"] == 75
    assert (
        "no path"
        in unpaired("apply", "m", "en.vec", "-o", "half.vec", "--time", 0.5, status=2).stderr
    )


def test_a_doubtful_alignment_is_saved_with_a_warning(unpaired, random):
    for name in "ab":
        rows = random.normal(size=(200, 16))
        np.save(name, rows / np.linalg.norm(rows, axis=1)[:, None])
    result = unpaired("fit", "a.npy", "b.npy", "-o", "m", "--set", "attempts=1")
    assert (
        "equally long" in result.stdout
        and "not reliable" in result.stderr
        and "--pairs" in result.stderr
    )
    assert (
        json.loads(unpaired("evaluate", "m", "a.npy", "b.npy", "--json").stdout)["reliable"]
        is False
    )


def test_known_row_numbers_may_lie_beyond_the_rows_that_are_fitted(unpaired):
    x, y = samples.embeddings()
    np.save("a.npy", x)
    np.save("b.npy", y)
    Path("pairs.txt").write_text("".join(f"{i} {i}\n" for i in range(570, 600)))
    unpaired("fit", "a.npy", "b.npy", "-o", "m", "--pairs", "pairs.txt", "--set", "rows=300")
    unpaired("apply", "m", "a.npy", "-o", "out.npy")
    assert ((np.load("out.npy") * y).sum(1) / np.linalg.norm(y, axis=1)).mean() > 0.98


def test_images(unpaired):
    samples.write_discs("red", "red")
    samples.write_discs("blue", "blue")
    samples.write_discs("new/sub é", "red", count=1, size=(60, 40))
    Image.open("new/sub é/00.png").save("new/sub é/00.JPG")
    sizes = ("autoencoder.steps=400", "autoencoder.width=8", "steps=600", "couplings=1")
    unpaired("fit", "red", "blue", "-o", "m", *(word for size in sizes for word in ("--set", size)))
    assert "--detail" in unpaired("apply", "m", "new", "-o", "plain").stderr
    unpaired("apply", "m", "new", "-o", "sharp", "--detail")
    for path in (
        Path(folder, "sub é", name)
        for folder in ("plain", "sharp")
        for name in ("00.png", "00.JPG")
    ):
        picture = np.asarray(Image.open(path))
        assert picture.shape == (40, 60, 3)
        red, _, blue = picture[np.asarray(Image.open("new/sub é/00.png"))[..., 0] > 0].mean(0)
        assert blue > 2 * red
    assert "not an empty folder" in unpaired("apply", "m", "new", "-o", "plain", status=2).stderr
    assert "inside the input" in unpaired("apply", "m", "new", "-o", "new/out", status=2).stderr
    assert "Verdict: reliable" not in unpaired("evaluate", "m", "red", "blue").stdout  # Too few.


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o a.npy", "also an input"),
        ("-o m --method flo", "Did you mean 'flow'"),
        ("-o m --set stepz=3", "Did you mean 'steps'"),
        ("-o m --set steps=many", "--set.steps"),
        ("-o m --set ignore=x", "does not apply"),
        ("-o m --set steps", "KEY=VALUE"),
        ("-o m --cost nowhere:f", "cannot import"),
        ("-o m --cost histogram", "not images"),
        ("-o m --cost probe --method cyclegan", "takes no cost"),
        ("-o m --device tpu", "Allowed: auto"),
    ],
)
def test_bad_requests_exit_with_2_and_write_nothing(arguments, message, unpaired, shifted, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert message in unpaired("fit", "a.npy", "b.npy", *arguments.split(), status=2).stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_failure_midway_keeps_the_earlier_output(unpaired, shifted):
    unpaired("fit", "a.npy", "b.npy", "-o", "m", "--method", "linear")
    rows = np.zeros((2_000_000, 3), "f4")  # Several blocks.
    rows[-1, 1] = np.inf
    np.save("bad.npy", rows)
    unpaired("apply", "m", "a.npy", "-o", "out.npy")
    earlier = Path("out.npy").read_bytes()
    assert (
        "row 1999999, column 1"
        in unpaired("apply", "m", "bad.npy", "-o", "out.npy", status=2).stderr
    )
    assert Path("out.npy").read_bytes() == earlier


def test_a_model_replaces_only_a_model_or_an_empty_file(unpaired, shifted):
    fit = "fit", "a.npy", "b.npy", "--method", "linear", "-o"
    Path("data.csv").write_text("x\n1\n")
    save_file({"weights": np.zeros(2)}, "other.safetensors")
    for name in ("data.csv", "other.safetensors"):
        before = Path(name).read_bytes()
        assert "is not a model" in unpaired(*fit, name, status=2).stderr
        assert Path(name).read_bytes() == before
    Path("m").touch()
    unpaired(*fit, "m")
    unpaired(*fit, "m")


def test_a_closed_pipe_does_not_cost_the_model(shifted):
    command = [
        sys.executable,
        "-c",
        "from unpaired.cli import main; main()",
        "fit",
        "a.npy",
        "b.npy",
    ]
    process = subprocess.Popen([*command, "-o", "m", "--method", "linear"], stdout=subprocess.PIPE)
    process.stdout.close()
    assert process.wait() == 0 and Path("m").exists()


def test_use_picks_an_array_on_each_side_and_formats_may_differ(unpaired, random):
    x = random.normal(size=(200, 3))
    np.savez("both.npz", old=x, new=x + 5)
    pd.DataFrame({"id": range(200), "v": list(x + 5)}).to_parquet("b.parquet")
    for inputs in ("both.npz --use old --use new", "b.parquet --use old --use v"):
        said = unpaired("fit", "both.npz", *inputs.split(), "-o", "m", "--method", "mean_shift")
        unpaired("apply", "m", "both.npz", "-o", "out.npz")
        assert np.allclose(np.load("out.npz")["old"], x + 5, atol=1e-4)
    assert "Fitted columns: v" in said.stdout and "Passed through: id (" in said.stdout


@pytest.mark.parametrize("words", [[], ["EN599", "en3"]])
def test_lexicon_searches_a_vocabulary_of_several_blocks(words, unpaired, monkeypatch):
    x, y = samples.embeddings()
    samples.write_vectors("en.vec", x, "en")
    samples.write_vectors("fr.vec", y[::-1], "fr")
    samples.baseline("supervised", x, y, [(i, i) for i in range(99)]).save("m")
    monkeypatch.setattr("unpaired.commands.lexicon.BLOCK_WORDS", 250)
    monkeypatch.setattr("unpaired.evaluation.lexicon.ENTRIES", 1000)
    lines = unpaired("lexicon", "m", "en.vec", "fr.vec", *words, "--top", 1).stdout.splitlines()
    found = [(int(a[2:]), int(b[2:])) for a, b, _ in map(str.split, lines)]
    assert [a for a, _ in found] == ([599, 3] if words else list(range(600)))
    assert np.mean([a + b == 599 for a, b in found]) > 0.95
