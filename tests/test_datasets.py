import gzip
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
import samples
from safetensors.numpy import save_file

from unpaired import InputError, RunError
from unpaired.experiments.digits import mnist, swap
from unpaired.experiments.faces import files as celeba
from unpaired.experiments.known import synthetic
from unpaired.experiments.words import published, tokens

NAME, CONTENT = "t10k-labels-idx1-ubyte.gz", bytes(range(256)) * 20


@pytest.fixture
def small_mnist(monkeypatch):
    monkeypatch.setattr(mnist, "MD5", {NAME: hashlib.md5(CONTENT).hexdigest()})


def test_mnist_is_downloaded_or_copied(server, small_mnist, folder, monkeypatch):
    url, root = server
    (root / "mnist").mkdir()
    (root / "mnist" / NAME).write_bytes(gzip.compress(CONTENT))
    mnist.fetch(folder, f"{url}/mnist")
    assert gzip.decompress(Path(NAME).read_bytes()) == CONTENT
    Path(NAME).unlink()
    monkeypatch.setenv("UNPAIRED_DATA", str(root))
    mnist.fetch(folder, f"{url}/nowhere")
    assert Path(NAME).exists()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "404"),
        ({NAME: gzip.compress(b"other")}, "MD5"),
        ({NAME: b"<!DOCTYPE html>Quota exceeded"}, "quota"),
        ({NAME: gzip.compress(CONTENT), f"{NAME}.cut": b""}, "ended early"),
    ],
)
def test_a_bad_download_leaves_nothing_and_says_what_to_put_where(
    files, cause, server, small_mnist, folder
):
    url, root = server
    for name, content in files.items():
        (root / name).write_bytes(content)
    with pytest.raises(RunError, match=f"{cause}.*UNPAIRED_DATA/mnist/{NAME}"):
        mnist.fetch(folder, url)
    assert not any(folder.iterdir())


def test_only_the_needed_rows_of_wikipedia_vectors_are_downloaded(server, folder, monkeypatch):
    url, root = server
    monkeypatch.setattr(published, "VECTORS", url)
    monkeypatch.setattr(published, "DICTIONARIES", url)
    rows = samples.embeddings(rows=100)[0]
    samples.write_vectors(root / "wiki.es.vec", rows)
    (root / "wiki.es.vec.cut").touch()
    (root / "vectors").mkdir()
    samples.write_vectors(root / "vectors/es.vec", rows + 1)  # Not Wikipedia's, so not to be used.
    monkeypatch.setenv("UNPAIRED_DATA", str(root))
    found, origin = published.fetch_vectors("es", 20, folder, wikipedia_only=True)
    assert origin == "wiki.es.vec" and np.allclose(found.rows, rows[:20], atol=1e-4)
    with pytest.raises(RunError, match=r"ended after \d+ of 80"):
        published.fetch_vectors("es", 80, folder, wikipedia_only=True)
    for split in published.SPLITS.values():
        (root / f"en-es.{split}.txt").write_text("cat gato\n")
    published.fetch_dictionaries("en-es", folder)
    assert Path("en-es.5000-6500.txt").read_text() == "cat gato\n"


def test_celeba_is_downloaded_and_verified(server, folder, monkeypatch):
    url, root = server
    (root / "key").write_bytes(CONTENT)
    monkeypatch.setattr(celeba, "FILES", {"list.txt": ("key", hashlib.md5(CONTENT).hexdigest())})
    celeba.fetch(folder, f"{url}/")
    assert Path("list.txt").read_bytes() == CONTENT
    (root / "key").write_text("<html>Google Drive - Quota exceeded</html>")
    with pytest.raises(RunError, match=r"quota.*UNPAIRED_DATA/celeba/list\.txt"):
        celeba.fetch(folder, f"{url}/")


def test_every_layout_of_celeba_is_the_same_dataset():
    found = []
    for layout in ("zip", "unpacked", "kaggle"):
        samples.write_celeba(layout, layout, count=10)
        attributes, parts = celeba.read_lists(Path(layout))
        faces = celeba.read_faces(Path(layout), attributes.index, 16, 148)
        found.append((attributes.to_dict(), parts.to_dict(), faces.tolist()))
    assert found[0] == found[1] == found[2]
    chosen = celeba.select(attributes, "Male and not (Smiling or '5_o_Clock_Shadow')")
    assert np.flatnonzero(chosen).tolist() == [1, 5]
    for expression, message in (("male", "Did you mean 'Male'"), ("print(1)", "and, or, not")):
        with pytest.raises(InputError, match=message):
            celeba.select(attributes, expression)
    with pytest.raises(InputError, match="UNPAIRED_DATA/celeba must hold"):
        celeba.read_lists(Path("nowhere"))


def test_the_digit_domains_are_balanced_and_share_no_digit(random):
    pool = swap.by_class(mnist.sample(), random)
    first, second = swap.split(pool, 250, disjoint=True)
    assert not {d.tobytes() for d in first.reshape(500, -1)} & {
        d.tobytes() for d in second.reshape(500, -1)
    }
    images, labels = swap.domain(first, swapped=True)
    assert images.shape == (500, 64, 64, 1) and labels.mean(0).tolist() == [0.5, 0.5]
    assert (images[:, :, 32:].any((1, 2, 3)) == ~labels[:, 0]).all()
    assert (swap.moved(images) == swap.domain(first, swapped=False)[0]).all()
    with pytest.raises(InputError, match="at most 250"):
        swap.split(pool, 251, disjoint=True)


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


def test_a_models_files_come_from_one_commit(monkeypatch):
    samples.write_language_model("abc123", samples.embeddings(rows=30)[0], "unigram")
    asked = []

    def download(name, file, revision):
        asked.append((name, revision))
        return f"abc123/{file}"

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    tokens.read("some/model@v2")
    assert asked == [("some/model", "v2"), ("some/model", "abc123")]
