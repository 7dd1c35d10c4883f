"""Words that people marked, relabelled or left unmarked."""

from winnow.core.text import Split, token_spans
from winnow.core.types import Label, Prediction, Span
from winnow.kinds.memory.verdicts import Verdicts
from winnow.kinds.span_edges import without_overlaps


class Mentions:
    def __init__(self, split: Split) -> None:
        self._split, self._labels = split, Verdicts[str, str]()

    def learn(self, label: Label) -> None:
        self._labels.put(label.id, {label.text[span.start : span.end]: span.label for span in label.answer})

    def forget(self, task: int) -> None:
        self._labels.withdraw(task)

    def recall(self, text: str, suggested: Prediction) -> Prediction:
        bounds = token_spans(text, self._split)
        places = [(start, end) for first, (start, _) in enumerate(bounds) for _, end in bounds[first : first + 8]]
        known = [Span(start, end, name, 1.0) for start, end in places if (name := self._labels.latest(text[start:end]))]
        return Prediction(without_overlaps([*known, *suggested.answer], text, set()), suggested.confidence)
