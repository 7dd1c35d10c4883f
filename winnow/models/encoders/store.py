"""The frozen encoders of one project, and the features that all its learners share."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from winnow.core.text import Split
from winnow.core.types import Progress, WinnowError, silent
from winnow.models.encoders import hub
from winnow.models.encoders.cache import Precision

if TYPE_CHECKING:
    from winnow.models.encoders.frozen import SentenceEncoder, WordEncoder
    from winnow.models.encoders.larger import CompanionWords, JoinedWords

WORD_ENCODER = "distilbert/distilroberta-base"
SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # of words and of sentences
LARGER_ENCODER = "sentence-transformers/all-mpnet-base-v2"


def small_pool() -> float:
    """The most tokens for which the larger encoder is worth its time: about three minutes of a laptop's."""
    try:
        return float(os.environ.get("WINNOW_SMALL_POOL") or 100_000)
    except ValueError:
        raise WinnowError("Set WINNOW_SMALL_POOL to a number of words, such as 100000, or to 0.") from None


@dataclass
class FeatureStore:
    """Where a method takes an encoder's name, None stands for the default."""

    folder: Path | None  # without one, texts are encoded each time
    progress: Progress = silent
    multilingual: bool = False
    larger: str | None = None  # the encoder that classifies in place of the usual one, and tags beside it
    precision: Precision | None = None  # None until an encoder is first needed: then this machine's quickest
    shared_split: Split | None = None  # a tagger's beside a classifier: one pass of the larger encoder serves both

    def fetch_larger(self) -> None:
        """A model that has yet to learn does without it if it cannot be had."""
        try:
            if self.larger:
                hub.fetch(self.larger, self.progress)
        except WinnowError:
            self.larger = None

    def word_model(self, name: str | None) -> str:
        return name or (MULTILINGUAL_ENCODER if self.multilingual else WORD_ENCODER)

    def sentence_model(self, name: str | None) -> str:
        return name or self.larger or (MULTILINGUAL_ENCODER if self.multilingual else SENTENCE_ENCODER)

    def words(self, name: str | None, split: Split, instead: str = "") -> WordEncoder:
        from winnow.models.encoders.frozen import WordEncoder  # loads torch

        return WordEncoder(self.word_model(name), split, self.folder, self.progress, instead, self._settled())

    def joined_words(self, name: str | None, split: Split, instead: str) -> WordEncoder | JoinedWords:
        from winnow.models.encoders.larger import JoinedWords

        usual = self.words(name, split, instead)
        if not self.larger:
            return usual
        return JoinedWords(usual, self._companion(self.larger, split), split == self.shared_split)

    def sentences(self, name: str | None = None) -> SentenceEncoder:
        from winnow.models.encoders.frozen import SentenceEncoder
        from winnow.models.encoders.larger import SentencesAndWords

        if self.shared_split and self.larger and not name:
            return SentencesAndWords(self._companion(self.larger, self.shared_split))
        return SentenceEncoder(self.sentence_model(name), self.folder, self.progress, self._settled())

    def _companion(self, name: str, split: Split) -> CompanionWords:
        from winnow.models.encoders.larger import CompanionWords

        return CompanionWords(name, split, self.folder, self.progress, "", self._settled())

    def _settled(self) -> Precision:
        from winnow.models.encoders.runtimes import quickest_precision

        self.precision = self.precision or quickest_precision()
        return self.precision
