"""Embed the documents and queries of the search benchmark with a sentence model.

A model on Hugging Face needs transformers, and the mean over a text's tokens is its embedding.
`lsa` is 512 components of the words' TF-IDF.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

BATCH, MOST_TOKENS = 64, 128


@torch.no_grad()
def embed(texts, tokenizer, model):
    rows = np.empty((len(texts), model.config.hidden_size), np.float32)
    order = np.argsort([len(ids) for ids in tokenizer(texts).input_ids])
    for part in np.array_split(order, len(texts) // BATCH):
        batch = tokenizer(
            [texts[i] for i in part],
            padding=True,
            truncation=True,
            max_length=MOST_TOKENS,
            return_tensors="pt",
        )
        total = (model(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1)
        rows[part] = torch.nn.functional.normalize(total)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds docs.tsv.gz and queries.tsv.gz")
    parser.add_argument("model", help="such as sentence-transformers/all-mpnet-base-v2")
    parser.add_argument("output", type=Path, help="an .npz file, for `docs` and `queries`")
    args = parser.parse_args()
    docs, queries = (
        pd.read_csv(args.folder / f"{n}.tsv.gz", sep="\t") for n in ("docs", "queries")
    )
    texts = (docs.vclaim + " " + docs.title).tolist(), queries.tweet_content.tolist()
    if args.model == "lsa":
        words = TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")
        model = make_pipeline(words, TruncatedSVD(512, n_iter=3, random_state=0), Normalizer())
        rows = map(model.fit(texts[0]).transform, texts)
    else:
        from transformers import AutoModel, AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(args.model)
        model = AutoModel.from_pretrained(args.model, use_kernels=False).eval()
        rows = (embed(part, tokenizer, model) for part in texts)
    np.savez(args.output, **dict(zip(("docs", "queries"), rows)))


if __name__ == "__main__":
    main()
