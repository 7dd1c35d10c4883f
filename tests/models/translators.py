"""What the translators' tests share."""

from tests.samples import Solo, toy_pairs, written
from winnow import kinds
from winnow.core import storage
from winnow.core.knowledge import Knowledge
from winnow.core.term_list import TermList
from winnow.kinds.base import Problem

PROBLEM = Problem(kinds.TRANSLATION, ())
PAIRS = toy_pairs(700)
ENGLISH = ["A dog runs.", "Two women are talking in a large and very noisy kitchen.", "The bridge is closed today."]


def drafts(learner, texts, terms=()):
    return [
        written(answer) for answer in learner.answers(texts, Knowledge(glossary=TermList(terms) if terms else None))
    ]


def copy_of(learner, resources, tmp_path, **changes):
    storage.write_snapshots(tmp_path / "model", learner.snapshots())
    copy = Solo(PROBLEM, learner.settings.changed(**changes), resources)
    copy.restore(storage.read_snapshots(tmp_path / "model"))
    return copy
