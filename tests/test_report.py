"""`--report`, in a browser."""

import re
from pathlib import Path

import browser
import pandas as pd
import samples
import scenes

PROBE = """<script>addEventListener("load", () => {
    const texts = selector => [...document.querySelectorAll(selector)].map(e => e.textContent);
    document.body.textContent = JSON.stringify({
        title: document.title, verdict: texts("#verdict")[0], headings: texts("h2"),
        cells: texts("td"), pictures: [...document.images].map(i => i.naturalWidth > 0),
    });
})</script>"""


def opened(path):
    page = Path(path).read_text()
    assert not re.search(r'(src|href)="(?!data:)', page)
    return browser.answer(page + PROBE)


def test_a_table_whose_names_stay_text(unpaired, random):
    odd = "<script>document.title='ran'</script>$\\x$"
    for name, shift in (("a", 0), ("b", 9)):
        rows = random.normal([0, shift], size=(300, 2))
        pd.DataFrame(rows, columns=["still", odd]).to_csv(f"{name}.csv", index=False)
    unpaired(
        *"fit a.csv b.csv -o m --balanced --set steps=20 --set width=4 --report fit.html".split()
    )
    page = opened("fit.html")
    assert page["title"] == "unpaired: reliable" and page["pictures"] == [True, True]
    assert {"Checks", "The columns that moved most", "Examples", "Training"} < {*page["headings"]}
    assert page["cells"].index(odd) < page["cells"].index("still") and "round_trip" in page["cells"]
    unpaired(*"evaluate m b.csv a.csv --report again.html".split())
    assert opened("again.html")["verdict"] == "doubtful"
    assert (
        "end its name in .html"
        in unpaired(*"evaluate m a.csv b.csv --report a.csv".split(), status=2).stderr
    )


def test_words_show_their_translations(unpaired):
    x, y = samples.embeddings(rows=300, target_dimensions=20)
    samples.write_vectors("en.vec", x, "<en>")
    samples.write_vectors("fr.vec", y, "fr")
    unpaired(*"fit en.vec fr.vec -o m --report fit.html".split())
    cells = opened("fit.html")["cells"]
    assert cells[cells.index("<en>299") + 1] == "fr299"


def test_pictures_are_shown(unpaired):
    samples.write_discs("red", "red")
    samples.write_discs("blue", "blue")
    unpaired(*"fit red blue -o m --method linear --set autoencoder.steps=2 --report r.html".split())
    page = opened("r.html")
    assert page["pictures"] == [True, True] and page["verdict"] == "doubtful"
    assert any("The autoencoder loses" in cell for cell in page["cells"])


def test_photographs_are_shown_before_and_after(unpaired):
    scenes.write("dark", scenes.dim(scenes.scenes(8, 0)))
    scenes.write("bright", scenes.scenes(8, 1))
    unpaired(*"fit dark bright -o m --set critic=none --report r.html".split())
    page = opened("r.html")
    assert page["pictures"] == [True] * 3 and "Before and after" in page["headings"]
    assert {"scene", "texture", "grid"} < {*page["cells"]}
