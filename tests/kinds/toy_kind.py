"""A kind that Winnow does not have: how long a text feels, as a number of stars."""

from dataclasses import dataclass

import numpy as np

from winnow.core.types import Prediction, Region, Snapshot, Unusable
from winnow.kinds.base import Defaults, Kind


@dataclass(frozen=True)
class Stars:
    count: int


class Line:
    """Stars as a straight line over a text's words."""

    pretrained = None

    def unprepared(self, texts):
        return []

    def prepare(self, texts):
        pass

    def fit(self, labels, seed, pool=()):
        words, stars = self._words(label.text for label in labels), [label.answer[0].count for label in labels]
        self.labels, self._line = labels, np.polyfit(words, stars, 1, w=[label.weight for label in labels])

    def predict(self, texts):
        return [Prediction((Stars(round(stars)),), 1.0) for stars in self._stars(texts)]

    def uncertainty(self, texts, strategy, seed):
        return np.abs(self._stars(texts) - self._stars(texts).round())

    def snapshot(self):
        return Snapshot({"line": self._line}, {})

    def restore(self, snapshot):
        self._line = snapshot.arrays["line"]

    def _stars(self, texts):
        return np.polyval(self._line, self._words(texts)).clip(1, 3)

    def _words(self, texts):
        return [len(text.split()) for text in texts]


class Rated(Kind):
    name, metric = "stars", "accuracy"
    usual = Defaults("margin", "none")

    def read(self, regions, text, problem, notes):
        if not (names := [name for region in regions for name in region.names]):
            raise Unusable("no stars")
        return (Stars(len(names[0])),)

    def write(self, answer):
        return [Region(("*" * stars.count,)) for stars in answer]

    def score(self, expected, predicted):
        return 100 * np.mean([one == other for one, other in zip(expected, predicted, strict=True)])

    def interval(self, expected, predicted):
        return [0.0, 100.0]

    def new_model(self, problem, settings, resources, features):
        return Line()
