"""One answer from the model, the terms and the imported predictions together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from winnow.core.knowledge import Knowledge
from winnow.core.protocols import Model
from winnow.core.types import Prediction
from winnow.kinds.base import Problem
from winnow.learning.referee import AGAINST, ALONE, IMPORTED, TERM, Proposal, Referee

SHOWN = 0.5  # a right suggestion saves about the work that a wrong one costs


@dataclass(frozen=True)
class Panel:
    problem: Problem
    model: Model | None
    knowledge: Knowledge

    def proposals(self, texts: Sequence[str]) -> list[list[Proposal]]:
        kind, terms = self.problem.kind, self.knowledge.terms
        matched = [kind.matched(terms.matches(text)) if terms else () for text in texts]
        imported = [self.knowledge.imported.get(text) for text in texts]
        others = [(*own, *(theirs or ())) for own, theirs in zip(matched, imported, strict=True)]
        beliefs = kind.chances(self.model, texts, others) if self.model else [dict.fromkeys(o, 0.5) for o in others]
        listed, given = [*map(set, matched)], [None if theirs is None else set(theirs) for theirs in imported]
        places = {label: place for place, label in enumerate(self.problem.labels)}
        return [
            [
                Proposal(
                    part, places.get(next(iter(kind.labels_of((part,))), ""), 0), _proposers(part, own, theirs), belief
                )
                for part, belief in believed.items()
            ]
            for believed, own, theirs in zip(beliefs, listed, given, strict=True)
        ]

    def best(self, texts: Sequence[str], own: Sequence[Prediction], referee: Referee) -> list[Prediction]:
        """The model's `own` answers stand where nobody else has a say."""
        least = self.problem.kind.least_chance(self.problem)
        return [
            self.decide(proposals, referee, least)
            if text in self.knowledge.imported or not all(map(is_the_models, proposals))
            else alone
            for text, alone, proposals in zip(texts, own, self.proposals(texts), strict=True)
        ]

    def decide(self, proposals: Sequence[Proposal], referee: Referee, least: float) -> Prediction:
        """The likeliest parts that fit together. It is as confident as the least likely of them."""
        kind, kept, taken, confidence = self.problem.kind, list[Any](), set[Any](), 0.0
        for chance, place in sorted(zip(referee.chances(proposals), range(len(proposals)), strict=True), reverse=True):
            part = proposals[place].part
            if chance >= least and taken.isdisjoint(room := kind.room(part, self.problem)):
                taken.update(room)
                kept.append(kind.with_confidence(part, confidence := chance))
        return Prediction(kind.in_order(kept), confidence)


def _proposers(part: object, matched: set[Any], imported: set[Any] | None) -> tuple[int, ...]:
    knowing = (TERM,) * (part in matched) + (IMPORTED,) * (part in (imported or ()))
    return knowing or (ALONE if imported is None else AGAINST,)


def is_the_models(proposal: Proposal) -> bool:
    return proposal.proposers in ((ALONE,), (AGAINST,))
