"""Using an exported model from Python. This module is public: see docs/status.md."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from winnow.core import types
from winnow.core.types import WinnowError
from winnow.export import portable
from winnow.formats.studio.sources import NoText

__all__ = ["Model", "Prediction", "Span", "WinnowError", "load"]


@dataclass(frozen=True)
class Span:
    start: int
    end: int  # exclusive; both count code points, as Python's slices do
    label: str
    text: str
    confidence: float


@dataclass(frozen=True)
class Prediction:
    """Of `spans`, `classes` and `translation`, those of the other kinds of model are empty.

    With several controls, all but `result` describe the first.
    """

    spans: tuple[Span, ...]
    classes: tuple[str, ...]
    translation: str
    confidence: float
    result: list[dict[str, Any]]  # the same in Label Studio's form


class Model:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._portable = portable.load(Path(folder))
        self._form = self._portable.form
        self.kind: str = self._form.first.kind.name
        self.labels: tuple[str, ...] = self._form.first.labels

    def predict(self, texts: Iterable[str]) -> list[Prediction]:
        """One prediction for each text, in order. For HyperText give HTML, and for Paragraphs a turn a line."""
        given = None if isinstance(texts, str) else list(texts)
        if given is None or not all(isinstance(text, str) for text in given):
            raise WinnowError('Give predict a list of strings, such as ["One text."].')
        try:
            documents = [self._form.reading(content) for content in given]
        except NoText as reason:
            raise WinnowError(f"Cannot label {reason}.") from None
        return [*map(self._public, documents, self._portable.predict(documents))]

    def _public(self, document: types.Document, found: list[types.Prediction]) -> Prediction:
        answers, text = [own.answer for own in found], document.read_by(0).text
        regions = self._form.first.kind.write(self._form.asked(answers, document)[0] or ())
        whole = [name for region in regions if not region.where for name in region.names]
        return Prediction(
            tuple(Span(*r.where, r.names[0], text[slice(*r.where)], r.confidence or 0.0) for r in regions if r.where),
            tuple(whole) if self.labels else (),
            "" if self.labels else "".join(whole),
            found[0].confidence,
            self._form.write(answers, document),
        )


def load(folder: str | os.PathLike[str]) -> Model:
    """Open a folder that `winnow export` wrote."""
    return Model(folder)
