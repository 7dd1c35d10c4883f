"""Many audits of one moment's stored answers, with what people really do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from benchmarks.handover.team import Moment
from winnow.core.types import Array
from winnow.quality import audit, forecast

AUDITS = 200
CASES = ("plain", "retries", "skips", "copies", "taken")
_TRIES = 3
_SKIPPED_WRONG, _SKIPPED_RIGHT = 0.5, 0.01
_MOST_COPIES = 200
_TAKEN = 0.2  # of the tasks on which Winnow is right, which is the worst that people can take


@dataclass
class Stored:
    moment: Moment
    confidences: Array
    wrong: Array
    _plans: dict[tuple[float, float], tuple[forecast.Plan, list[int]]] = field(default_factory=dict)

    @classmethod
    def of(cls, moment: Moment, with_copies: bool = False) -> Stored:
        """Near-copies share their answer, their confidence and their fate. A few texts have very many."""
        count = len(moment["wrong"])
        times = np.random.default_rng(0).zipf(2, count).clip(max=_MOST_COPIES) if with_copies else 1
        return cls(moment, np.repeat(moment["confidences"], times), np.repeat(moment["wrong"], times))

    def plan(self, error: float, risk_left: float) -> tuple[forecast.Plan, list[int]]:
        if (error, risk_left) not in self._plans:
            known = self.moment["outcomes"], self.moment["labels"]
            plan = forecast.outlook(self.confidences, len(self.wrong), *known, error, risk_left).plan
            self._plans[error, risk_left] = plan, plan.ceilings(error)
        return self._plans[error, risk_left]

    def offers(self, error: float, case: str, rng: np.random.Generator) -> list[Array]:
        """The places in each attempt's offer. With retries, every attempt is made, whatever the one before gave."""
        risk_left, offers = audit.RISK, []
        for _ in range(_TRIES if case == "retries" else 1):
            plan, ceilings = self.plan(error, risk_left)
            if not ceilings:
                break
            risk_left, wrong = risk_left - plan.risk, self.wrong[: plan.population]
            drawn = rng.permutation(plan.population) < plan.size
            skipped = (case == "skips") & (rng.random(len(wrong)) < np.where(wrong, _SKIPPED_WRONG, _SKIPPED_RIGHT))
            free = ~drawn & ~((case == "taken") & ~wrong & (rng.random(len(wrong)) < _TAKEN))
            offer = audit.largest_offer(drawn & (wrong | skipped), free, ceilings, error)
            offers += [np.flatnonzero(free[: offer.reach])] * bool(offer.tasks)
        return offers


def validity(moments: Sequence[Moment], errors: Sequence[float]) -> dict[str, dict[str, Any]]:
    """The audits take the moments in turn. An audit fails if any of its offers is over the bound."""
    plain, copied = ([Stored.of(moment, with_copies) for moment in moments] for with_copies in (False, True))
    found: dict[str, dict[str, Any]] = {}
    for error in errors:
        for case in CASES:
            rng, over, shares = np.random.default_rng([CASES.index(case), round(100 * error)]), 0, []
            for number in range(AUDITS):
                stored = (copied if case == "copies" else plain)[number % len(moments)]
                offers = stored.offers(error, case, rng)
                over += any(stored.wrong[offer].mean() > error for offer in offers)
                shares += [max(map(len, offers)) / len(stored.wrong)] if offers else []
            taken = float(np.mean(shares)) if shares else 0
            found.setdefault(str(error), {})[case] = {"over": over, "refused": AUDITS - len(shares), "taken": taken}
    return found


def peoples_share(moment: Moment, error: float) -> dict[str, Any]:
    """People label all that one attempt leaves. After a refusal, that is everything."""
    stored, rng = Stored.of(moment), np.random.default_rng(0)
    offers = [offer for _ in range(AUDITS) for offer in stored.offers(error, "plain", rng)]
    return {
        "tasks": moment["tasks"],
        "labels": moment["labels"],
        "audit": stored.plan(error, audit.RISK)[0].size,
        "share": 1 - sum(map(len, offers)) / AUDITS / moment["tasks"],
        "error": float(np.mean([stored.wrong[offer].mean() for offer in offers])) if offers else None,
    }
