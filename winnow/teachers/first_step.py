"""Whether a classifier gains more from phrases or from documents next. benchmarks/phrases.md has the measurements."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from winnow.core.text import count_tokens

FEWEST_TASKS = 500  # an answer teaches through the texts that hold its phrase
_FEWEST_WORDS, _LONG_TEXT = 25, 100  # a phrase task shows about ten
_MOST_CLASSES = 20
_ENOUGH_PHRASES = 400
_ENOUGH_DOCUMENTS, _ENOUGH_LONG_DOCUMENTS = 400, 1000


@dataclass(frozen=True)
class Stage:
    """Where a project stands."""

    texts: Sequence[str]  # a sample of the tasks that are left
    left: int  # counted up to FEWEST_TASKS
    answered: int = 0  # phrases, "Can't tell" too
    labelled: int = 0  # texts

    @property
    def words_per_text(self) -> float:
        return median(map(count_tokens, self.texts))


@dataclass(frozen=True)
class Step:
    what: Literal["phrases", "documents"]
    reason: str  # one sentence, for the user
    phrases_left: int = 0  # to answer before changing over to documents


def first_step(classes: int, stage: Stage) -> Step:
    if stage.left < FEWEST_TASKS:
        return Step("documents", f"Phrases pay where {FEWEST_TASKS} tasks or more are left.")
    if (words := stage.words_per_text) < _FEWEST_WORDS:
        return Step("documents", "Texts this short are as quick to label as phrases, and teach more.")
    if classes > _MOST_CLASSES:
        return Step("documents", f"Among {classes} classes, few phrases point to just one.")
    if stage.answered >= _ENOUGH_PHRASES:
        return Step("documents", f"After {_ENOUGH_PHRASES} answers, more phrases add little.")
    if stage.labelled >= (_ENOUGH_LONG_DOCUMENTS if words > _LONG_TEXT else _ENOUGH_DOCUMENTS):
        return Step("documents", f"Beside {stage.labelled:,} labelled texts, phrases add little.")
    reason = f"A phrase is quicker to read than a text of {words:.0f} words, and teaches more at this stage."
    return Step("phrases", reason, _ENOUGH_PHRASES - stage.answered)
