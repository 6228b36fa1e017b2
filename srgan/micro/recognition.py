"""ReliefF, locally linear embedding and an SVM, judged on subjects that they have never seen."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectKBest
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.metrics import recall_score
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from srgan.errors import SrganError
from srgan.process.progress import progress_bar

_RELIEF_NEIGHBOURS, _INNER_FOLDS, _FEWEST_CLIPS = 10, 3, 4
_GRID = {"relieff__k": [25, 100], "lle__dimensions": [4, 12]}
_PENALTIES = (1, 10)


def relieff(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How much more each feature differs from near misses than from near hits (Kononenko 1994)."""
    distances = cdist(features, features, "cityblock")
    np.fill_diagonal(distances, np.inf)
    classes, counts = np.unique(labels, return_counts=True)
    others = np.maximum(len(labels) - counts[np.searchsorted(classes, labels)], 1)
    scores = np.zeros(features.shape[1])
    for label, count in zip(classes, counts, strict=True):
        members = np.flatnonzero(labels == label)
        nearest = members[
            distances[:, members].argsort(1)[:, : min(_RELIEF_NEIGHBOURS, max(1, count - 1))]
        ]
        gaps = sum(abs(features - features[column]) for column in nearest.T) / nearest.shape[1]
        scores += np.where(labels == label, -1, count / others) @ gaps
    return scores / len(labels)


class Embedding(TransformerMixin, BaseEstimator):
    """Locally linear embedding, with no more neighbours and dimensions than a fold has room for."""

    def __init__(self, dimensions: int = 12) -> None:
        self.dimensions = dimensions

    def fit(self, features: np.ndarray, _labels: Any = None) -> Self:
        room = len(features) - 2
        self.lle_ = LocallyLinearEmbedding(
            n_neighbors=min(2 * self.dimensions + 6, room),
            n_components=min(self.dimensions, room),
            reg=0.1,
            eigen_solver="dense",
        ).fit(features)
        return self

    def transform(self, features: np.ndarray) -> np.ndarray:
        return self.lle_.transform(features)


def pipeline() -> Pipeline:
    """It takes a row of LBP-TOP histograms for each clip."""
    return Pipeline(
        [
            ("range", MinMaxScaler()),
            ("relieff", SelectKBest(relieff)),
            ("lle", Embedding()),
            ("standardise", StandardScaler()),
            ("svm", SVC(class_weight="balanced")),
        ]
    )


def leave_one_subject_out(
    features: np.ndarray, labels: Sequence[str], subjects: Sequence[str]
) -> list[str]:
    """Each clip's label, by a pipeline that was tuned and fitted on the other subjects alone."""
    truth, groups, guesses = np.array(labels), np.array(subjects), np.empty(len(labels), object)
    if len(set(subjects)) < 3:
        raise SrganError("Tuning without the tested subject needs three subjects. Add clips.")
    with progress_bar("Leaving subjects out", len(set(subjects))) as show:
        for rest, own in LeaveOneGroupOut().split(features, truth, groups):
            if not _can_learn(truth[rest]):
                raise SrganError(
                    f"Too few clips or classes are left without {groups[own[0]]}. Add clips."
                )
            settings = _tuned(features[rest], truth[rest], groups[rest])
            model = pipeline().set_params(**settings).fit(features[rest], truth[rest])
            guesses[own] = model.predict(features[own])
            show(advance=1)
    return list(map(str, guesses))


def _can_learn(labels: np.ndarray) -> bool:
    return len(labels) >= _FEWEST_CLIPS and len(set(labels)) > 1


def _tuned(features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
    """The settings with the best unweighted recall, pooled over inner folds of whole subjects."""
    folds = GroupKFold(min(_INNER_FOLDS, len(set(groups)))).split(features, labels, groups)
    grid = list(ParameterGrid(_GRID | {"svm__C": _PENALTIES}))
    guesses = np.full((len(grid), len(labels)), "", labels.dtype)
    for fit, held in (fold for fold in folds if _can_learn(labels[fold[0]])):
        # ReliefF is most of the cost, and no setting changes its scores.
        scores = pipeline()[:2].fit(features[fit], labels[fit])["relieff"].scores_
        for row, settings in zip(guesses, grid, strict=True):
            model = pipeline().set_params(
                **settings, relieff__score_func=lambda *_, known=scores: known
            )
            row[held] = model.fit(features[fit], labels[fit]).predict(features[held])
    recalls = [
        recall_score(labels, row, labels=np.unique(labels), average="macro") for row in guesses
    ]
    return grid[int(np.argmax(recalls))]
