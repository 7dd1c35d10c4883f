"""Whether a classifier gains more from phrases or from documents next. benchmarks/phrases.md has the measurements."""

from dataclasses import dataclass
from typing import Literal

_FEWEST_WORDS, _LONG_TEXT = 25, 100  # a phrase task shows about ten
_MOST_CLASSES = 20
_ENOUGH_PHRASES = 400
_ENOUGH_DOCUMENTS, _ENOUGH_LONG_DOCUMENTS = 400, 1000


@dataclass(frozen=True)
class Step:
    what: Literal["phrases", "documents"]
    reason: str  # one sentence, for the user
    phrases_left: int = 0  # to answer before changing over to documents


def first_step(classes: int, words_per_text: float, phrases_answered: int, documents_labelled: int) -> Step:
    """`words_per_text` is the median of `count_tokens`. "Can't tell" counts as an answer."""
    if words_per_text < _FEWEST_WORDS:
        return Step("documents", "Texts this short are as quick to label as phrases, and teach more.")
    if classes > _MOST_CLASSES:
        return Step("documents", f"Among {classes} classes, few phrases point to just one.")
    if phrases_answered >= _ENOUGH_PHRASES:
        return Step("documents", f"After {_ENOUGH_PHRASES} answers, more phrases add little.")
    if documents_labelled >= (_ENOUGH_LONG_DOCUMENTS if words_per_text > _LONG_TEXT else _ENOUGH_DOCUMENTS):
        return Step("documents", f"Beside {documents_labelled:,} labelled texts, phrases add little.")
    reason = f"A phrase is quicker to read than a text of {words_per_text:.0f} words, and teaches more at this stage."
    return Step("phrases", reason, _ENOUGH_PHRASES - phrases_answered)
