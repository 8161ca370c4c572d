import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from unpaired import Adapter

pytestmark = pytest.mark.filterwarnings("ignore:the verdict")


@pytest.fixture
def task(random):
    """Two classes, in a source and in a target that is shifted past the boundary between them."""
    y, domain = np.arange(600) % 2, random.permutation(np.repeat([1, -2], 300))
    X = random.normal(size=(600, 2)) + np.outer(5 * y + 10 * (domain < 0), [1, 0])
    return X, y, domain


class WithDomains(Adapter):
    """scikit-learn's checks give no domains. This makes its checks fit and apply a real map."""

    def fit(self, X, y=None, sample_domain=None):
        rows = self._rows(X, reset=True)
        both = np.concatenate([rows, rows + 1]).repeat(8, 0)
        super().fit(both, y, np.repeat([1, -1], len(both) // 2))
        self._rows(X, reset=True)
        return self

    def transform(self, X, sample_domain=None, *, allow_source=True):
        return super().transform(X, 1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("adapter", [Adapter(), WithDomains("mean_shift")])
def test_scikit_learns_checks(adapter):
    results = check_estimator(adapter, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed and len(results) > 40


def test_sources_move_and_targets_stay(task):
    X, y, domain = task
    adapter = pickle.loads(pickle.dumps(clone(Adapter("linear")).fit(X, y, domain)))
    moved = adapter.transform(X, domain)
    assert np.allclose((moved - X)[domain > 0].mean(0), [10, 0], atol=0.6)
    assert np.array_equal(moved[domain < 0], X[domain < 0])
    assert np.array_equal(adapter.transform(X), X)
    with pytest.warns(UserWarning, match="nothing to adapt"):
        Adapter().fit(X, y)


def test_dataframes_are_matched_by_name(task):
    X, _, domain = task
    frame = pd.DataFrame(X, columns=["a", "b"])
    adapter = Adapter("mean_shift").set_output(transform="pandas").fit(frame, sample_domain=domain)
    assert adapter.transform(frame[["b", "a"]], domain).equals(adapter.transform(frame, domain))


def test_a_search_over_a_pipeline_in_which_y_means_labels(task):
    X, y, domain = task
    pipeline = make_pipeline(Adapter(), LogisticRegression())
    grid = {"adapter__method": ["identity", "linear"], "adapter__settings__standardise": [True]}

    def on_the_target(fitted, *_):
        return fitted.score(X[domain < 0], y[domain < 0])

    labels = np.where(domain < 0, 0, y)  # The target's rows all look like the source's class 1.
    weights = (domain > 0).astype(float)
    with sklearn.config_context(enable_metadata_routing=False):
        search = GridSearchCV(pipeline, grid, scoring=on_the_target, cv=2).fit(
            X, labels, adapter__sample_domain=domain, logisticregression__sample_weight=weights
        )
    assert search.best_params_["adapter__method"] == "linear" and search.best_score_ > 0.95
    assert search.best_estimator_[0].model_.settings.standardise


def test_with_skada(task):
    X, y, domain = task
    with sklearn.config_context(enable_metadata_routing=True):  # Importing skada sets this.
        import skada

        pipeline = skada.make_da_pipeline(Adapter("linear"), LogisticRegression())
        pipeline.fit(X, np.where(domain < 0, -1, y), sample_domain=domain)
        assert pipeline.score(X[domain < 0], y[domain < 0]) > 0.95
        assert (pipeline.predict(X, sample_domain=domain) == y).mean() > 0.95
