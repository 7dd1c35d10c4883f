"""The frozen encoders of one project, and the features that all its learners share."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from winnow.core.text import Split
from winnow.core.types import Progress, silent

if TYPE_CHECKING:
    from winnow.models.encoders.frozen import SentenceEncoder, WordEncoder

WORD_ENCODER = "distilbert/distilroberta-base"
SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # of words and of sentences


@dataclass
class FeatureStore:
    """Where a method takes an encoder's name, None stands for the default."""

    folder: Path | None  # without one, texts are encoded each time
    progress: Progress = silent
    multilingual: bool = False

    def word_model(self, name: str | None) -> str:
        return name or (MULTILINGUAL_ENCODER if self.multilingual else WORD_ENCODER)

    def sentence_model(self, name: str | None) -> str:
        return name or (MULTILINGUAL_ENCODER if self.multilingual else SENTENCE_ENCODER)

    def words(self, name: str | None, split: Split, instead: str = "") -> WordEncoder:
        from winnow.models.encoders.frozen import WordEncoder  # loads torch

        return WordEncoder(self.word_model(name), split, self.folder, self.progress, instead)

    def sentences(self, name: str | None = None) -> SentenceEncoder:
        from winnow.models.encoders.frozen import SentenceEncoder

        return SentenceEncoder(self.sentence_model(name), self.folder, self.progress)
