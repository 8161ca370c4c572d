import gzip
import hashlib
import http.server
import json
import threading
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import projects
import pytest
import samples
from huggingface_hub.errors import RemoteEntryNotFoundError
from PIL import Image
from safetensors.numpy import save_file
from torchvision.datasets import MNIST, CelebA

from unpaired import InputError, RunError
from unpaired.core.download import download
from unpaired.experiments.digits import mnist, swap
from unpaired.experiments.faces import celeba, files
from unpaired.experiments.known import synthetic
from unpaired.experiments.words import languages, tokens

NAME, CONTENT = "t10k-labels-idx1-ubyte.gz", bytes(range(256)) * 20
PACKED = gzip.compress(CONTENT)


@pytest.fixture
def small_mnist(server, monkeypatch):
    """One small file, at torchvision's address."""
    url, root = server
    monkeypatch.setattr(mnist, "MD5", {NAME: md5(CONTENT)})
    monkeypatch.setattr(MNIST, "mirrors", [f"{url}/"])
    return root


@pytest.fixture
def breaking():
    """A server of `content` that honours ranges, and breaks off each answer after `most` bytes."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            version = f'"{md5(served.content)}"'
            same = self.headers.get("If-Range", version) == version
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if same else 0
            served.starts.append(start)
            rest = served.content[start:]
            self.send_response(200 if not start else 206 if rest else 416)
            self.send_header("ETag", version)
            if served.gives_length:
                self.send_header("Content-Length", len(rest))
            self.end_headers()
            self.wfile.write(rest[: served.most])

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        url = f"http://127.0.0.1:{running.server_port}"
        served = SimpleNamespace(url=url, starts=[], gives_length=True)
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        running.shutdown()


def md5(content):
    return hashlib.md5(content).hexdigest()


def test_mnist_is_downloaded_once_or_copied_in_any_wrapper(small_mnist, folder, monkeypatch):
    (small_mnist / NAME).write_bytes(PACKED)
    mnist.fetch(folder)
    (small_mnist / NAME).unlink()
    mnist.fetch(folder)
    assert Path(NAME).read_bytes() == PACKED
    Path(NAME).unlink()
    (small_mnist / "mnist").mkdir()
    (small_mnist / "mnist" / NAME).write_bytes(gzip.compress(CONTENT, 1, mtime=5))
    monkeypatch.setenv("UNPAIRED_DATA", str(small_mnist))
    mnist.fetch(folder)
    assert gzip.decompress(Path(NAME).read_bytes()) == CONTENT


@pytest.mark.parametrize(
    ("served", "cause"),
    [
        ({}, "404"),
        ({NAME: gzip.compress(b"other")}, "MD5"),
        ({NAME: PACKED, f"{NAME}.cut": b""}, "ended early"),
    ],
)
def test_a_bad_download_is_not_used_and_says_what_to_put_where(served, cause, small_mnist, folder):
    for name, content in served.items():
        (small_mnist / name).write_bytes(content)
    with pytest.raises(RunError, match=f"{cause}.*UNPAIRED_DATA/mnist/{NAME}"):
        mnist.fetch(folder)
    assert not Path(NAME).exists()


def test_mnist_comes_from_the_next_mirror_if_one_lacks_it(small_mnist, folder, monkeypatch):
    (small_mnist / NAME).write_bytes(PACKED)
    monkeypatch.setattr(MNIST, "mirrors", [f"{MNIST.mirrors[0]}gone/", *MNIST.mirrors])
    mnist.fetch(folder)
    assert Path(NAME).read_bytes() == PACKED


def test_a_file_that_changed_since_the_break_is_not_spliced(breaking, folder):
    breaking.content, breaking.most = b"old " * 100, 150
    with pytest.raises(RunError, match="ended early"):
        download(breaking.url, folder / "file", "file", Path.stat)
    breaking.content, breaking.most = b"new " * 100, 400
    download(breaking.url, folder / "file", "file", Path.stat)
    assert Path("file").read_bytes() == breaking.content
    assert [path.name for path in folder.iterdir()] == ["file"]


def test_a_cut_answer_with_no_length_is_refused(breaking, folder):
    breaking.content, breaking.most, breaking.gives_length = b"cat gato\n" * 100, 90, False
    with pytest.raises(RunError, match="no length"):
        download(breaking.url, folder / "file", "file", Path.stat)
    assert not Path("file").exists()


def test_only_the_needed_rows_of_wikipedia_vectors_are_downloaded(server, folder, monkeypatch):
    url, root = server
    monkeypatch.setattr(languages, "VECTORS", url)
    monkeypatch.setattr(languages, "DICTIONARIES", url)
    rows = samples.embeddings(rows=100)[0]
    samples.write_vectors(root / "wiki.es.vec", rows)
    (root / "wiki.es.vec.cut").touch()
    (root / "vectors").mkdir()
    samples.write_vectors(root / "vectors/es.vec", rows + 1)  # Not Wikipedia's, so not to be used.
    monkeypatch.setenv("UNPAIRED_DATA", str(root))
    for split in languages.SPLITS:
        (root / f"es-es.{split}.txt").write_text("cat gato\n")

    def fetched(words):
        languages.download({"pairs": ["es-es"], "words": words, "wikipedia_only": True}, folder)
        return np.load("es.npy")

    assert np.allclose(fetched(20), rows[:20], atol=1e-4)
    assert json.loads(Path("es.json").read_text())["origin"] == "wiki.es.vec"
    with pytest.raises(RunError, match="ended early"):
        fetched(80)
    (root / "wiki.es.vec.cut").unlink()  # This server knows no ranges, and so starts again.
    assert np.allclose(fetched(200), rows, atol=1e-4)
    assert Path("es-es.5000-6500.txt").read_text() == "cat gato\n"


def test_a_broken_download_stage_goes_on_where_it_stopped(breaking, server, monkeypatch):
    monkeypatch.setattr(languages, "VECTORS", breaking.url)
    monkeypatch.setattr(languages, "DICTIONARIES", server[0])
    rows = samples.embeddings(rows=100)[0]
    samples.write_vectors("served.vec", rows)
    breaking.content, breaking.most = Path("served.vec").read_bytes(), 5000
    for split in languages.SPLITS:
        (server[1] / f"en-es.{split}.txt").write_text("w1 w1\n")
    Path("params.yaml").write_text(
        "{scale: paper, groups: [], datasets: {d: {kind: languages, pairs: [en-es], words: 50}},"
        " experiments: {e: {dataset: d, method: identity}}}"
    )
    for _ in ("en", "es"):
        with pytest.raises(RunError, match="ended early"):
            projects.run_here("paper-download-d")
    projects.run_here("paper-download-d")
    assert breaking.starts == [0, 5000, 0, 5000]
    kept = Path("data/paper/downloads/d")
    assert np.allclose(np.load(kept / "es.npy"), rows[:50], atol=1e-4)
    assert not list(kept.glob("*.vec")) and not any(Path(".checkpoints").iterdir())


def test_celeba_is_downloaded_in_pieces_and_verified(breaking, folder, monkeypatch):
    monkeypatch.setattr(celeba, "DRIVE", f"{breaking.url}/")
    monkeypatch.setattr(celeba, "FILES", ["list.txt"])
    monkeypatch.setattr(CelebA, "file_list", [("key", md5(CONTENT), "list.txt")])
    for content, most, cause in (
        (b"<html>Google Drive - Quota exceeded</html>", 99, "quota"),
        (b"another file", 99, "MD5"),
        (CONTENT, 3000, "ended early"),
    ):
        breaking.content, breaking.most = content, most
        with pytest.raises(RunError, match=rf"{cause}.*UNPAIRED_DATA/celeba/list\.txt"):
            celeba.download({}, folder)
    celeba.download({}, folder)
    assert Path("list.txt").read_bytes() == CONTENT
    Path("list.txt").rename("part-list.txt")  # As if killed while it was being verified.
    Path("version-list.txt").write_text(f'"{md5(CONTENT)}"')
    celeba.download({}, folder)
    assert Path("list.txt").read_bytes() == CONTENT
    assert breaking.starts == [0, 0, 0, 3000, len(CONTENT)]


def test_torchvision_lists_the_files_that_we_need():
    assert {name for name, _ in MNIST.resources} == set(mnist.MD5)
    assert {name for *_, name in CelebA.file_list} >= set(celeba.FILES)


def test_a_face_is_cropped_about_its_centre():
    Path("img_align_celeba").mkdir()
    picture = Image.new("RGB", (178, 218), "red")
    picture.paste("white", (39, 59, 139, 159))
    picture.save("img_align_celeba/a.png")
    cropped, whole = (files.read_faces(Path(), ["a.png"], 16, crop)[0] for crop in (100, None))
    assert (cropped == 255).all() and whole[0, 0].tolist() == [255, 0, 0]


def test_every_layout_of_celeba_is_the_same_dataset():
    found = []
    for layout in ("zip", "unpacked", "kaggle"):
        samples.write_celeba(layout, layout, count=10)
        attributes, parts = files.read_lists(Path(layout))
        faces = files.read_faces(Path(layout), attributes.index, 16, 148)
        found.append((attributes.to_dict(), parts.to_dict(), faces.tolist()))
    assert found[0] == found[1] == found[2]
    chosen = files.select(attributes, "Male and not (Smiling or '5_o_Clock_Shadow')")
    assert np.flatnonzero(chosen).tolist() == [1, 5]
    for expression, message in (("male", "Did you mean 'Male'"), ("print(1)", "and, or, not")):
        with pytest.raises(InputError, match=message):
            files.select(attributes, expression)
    with pytest.raises(InputError, match="UNPAIRED_DATA/celeba must hold"):
        files.read_lists(Path("nowhere"))


def test_the_digit_domains_are_balanced_and_share_no_digit(folder):
    options = {"seed": 0, "digits": "sample", "per_class": 200, "disjoint": True, "split": "test"}
    swap.prepare(options, {}, folder)
    made = {path.stem: np.load(path) for path in Path("all").glob("*.npy")}
    assert made["source"].shape == made["target"].shape == (400, 64, 64, 1)
    assert not {d.tobytes() for d in swap.moved(made["source"])} & {
        d.tobytes() for d in made["target"]
    }
    is_one, is_right = made["pool_labels"].T
    assert is_one.mean() == 0.5 and (is_right[:400] == is_one[:400]).all()
    assert (made["pool"][:, :, 32:].any((1, 2, 3)) == is_right).all()
    assert (swap.moved(made["source_test"]) == made["target_test"]).all()
    with pytest.raises(InputError, match="at most 200"):
        swap.prepare(options | {"per_class": 201}, {}, folder)


def test_validation_digits_are_neither_fitted_nor_test_digits(folder):
    options = {"seed": 0, "digits": "sample", "per_class": 184, "disjoint": True}
    seen = {}
    for split in ("test", "validation"):
        swap.prepare(options | {"split": split}, {}, folder)
        seen[split] = {digit.tobytes() for digit in np.load("all/source_test.npy")}
    fitted = np.load("all/pool.npy")
    others = seen["test"] | {digit.tobytes() for digit in (*fitted, *swap.moved(fitted))}
    assert len(seen["validation"]) == 64 and not seen["validation"] & others


def test_the_generated_map_is_the_gradient_of_a_convex_function(random):
    problem = synthetic.convex_gradient(4, random)
    for point in problem.sample(10):
        jacobian = (problem.apply(point + 1e-6 * np.eye(4)) - problem.apply(point[None])) / 1e-6
        assert (
            np.allclose(jacobian, jacobian.T, atol=1e-4)
            and np.linalg.eigvalsh(jacobian).min() > 0.29
        )


@pytest.mark.parametrize("style", ["wordpiece", "unigram"])
def test_token_tables_keep_whole_words_in_order(style):
    rows = samples.embeddings(rows=30)[0]
    words = samples.write_language_model("model", rows, style)
    found = tokens.read("model")
    assert found.words == words and (found.rows == rows).all()


def test_token_ids_may_have_gaps_and_the_weights_may_be_sharded():
    Path("model").mkdir()
    vocabulary = {"Ġdog": 7, "Ġcat": 2, "s": 3}
    Path("model/tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))
    shards = {"head.weight": "1.safetensors", "model.embed_tokens.weight": "2.safetensors"}
    Path("model/model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    table = np.arange(8, dtype="f4")[:, None]
    save_file({"model.embed_tokens.weight": table}, "model/2.safetensors")
    found = tokens.read("model")
    assert found.words == ["cat", "dog"] and found.rows.tolist() == [[2], [7]]
    save_file({"model.embed_tokens.weight": table[:5]}, "model/2.safetensors")
    with pytest.raises(InputError, match="ids up to 7"):
        tokens.read("model")


@pytest.fixture
def sharded():
    """A model at one commit, laid out as Hugging Face's cache holds it."""
    commit = Path("cache/models--some--model/snapshots", "ab" * 20)
    commit.parent.mkdir(parents=True)
    samples.write_language_model(commit, samples.embeddings(rows=30)[0], "unigram")
    (commit / "model.safetensors").rename(commit / "2.safetensors")
    shards = {"head.weight": "1.safetensors", "shared.weight": "2.safetensors"}
    (commit / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    return commit


def test_a_cached_model_with_shards_is_read_offline(sharded, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("cache").absolute()))
    (references := sharded.parents[1] / "refs").mkdir()
    (references / "main").write_text(sharded.name)
    for name in ("some/model", f"some/model@{sharded.name}"):
        assert len(tokens.read(name).words) == 30


def test_a_models_files_come_from_one_commit(sharded, monkeypatch):
    asked = {}

    def download(name, file, revision):
        asked[file] = revision
        if not (sharded / file).exists():
            raise RemoteEntryNotFoundError("absent", response=mock.Mock(headers={}))
        return sharded / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert len(tokens.read("some/model@v2").words) == 30
    assert asked.pop("tokenizer.json") == "v2" and set(asked.values()) == {sharded.name}
    assert "2.safetensors" in asked and "1.safetensors" not in asked
