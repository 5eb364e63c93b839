"""scikit-learn estimators whose samples are recordings: paths, files' bytes, or arrays of samples at `rate` Hz."""

import os
from collections.abc import Iterable
from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from isogloss.arrays import Array
from isogloss.inference.storage import load
from isogloss.io.given_audio import GivenAudio


class RecordingEmbedder(TransformerMixin, BaseEstimator):
    """Each recording's vector under a trained model, as from `embed_many`. It learns nothing."""

    def __init__(self, model: str | os.PathLike[str] = "accent", link: str = "", rate: int | None = None) -> None:
        self.model, self.link, self.rate = model, link, rate

    def fit(self, recordings: Iterable[GivenAudio], y: Any = None) -> Self:
        self.model_ = load(self.model)
        return self

    def transform(self, recordings: Iterable[GivenAudio]) -> Array:
        check_is_fitted(self)
        return self.model_.embed_many(recordings, self.rate, link=self.link)


class RecordingClassifier(ClassifierMixin, BaseEstimator):
    """Trains `estimator` on those vectors. By default it is a balanced logistic regression on their directions."""

    def __init__(
        self, model: str | os.PathLike[str] = "accent", link: str = "", rate: int | None = None, estimator: Any = None
    ) -> None:
        self.model, self.link, self.rate, self.estimator = model, link, rate, estimator

    def fit(self, recordings: Iterable[GivenAudio], y: Any) -> Self:
        usual = make_pipeline(Normalizer(), LogisticRegression(C=10, class_weight="balanced", max_iter=500))
        last = usual if self.estimator is None else clone(self.estimator)
        self.pipeline_ = make_pipeline(RecordingEmbedder(self.model, self.link, self.rate), last).fit(recordings, y)
        self.classes_ = self.pipeline_.classes_
        return self

    def predict(self, recordings: Iterable[GivenAudio]) -> Array:
        check_is_fitted(self)
        return self.pipeline_.predict(recordings)

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, recordings: Iterable[GivenAudio]) -> Array:
        check_is_fitted(self)
        return self.pipeline_.predict_proba(recordings)
