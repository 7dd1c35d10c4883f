"""State folders with a made-up status, for what no quick round would produce."""

import time

from winnow.backend.state.facts import Status, Summary
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.records import Manifest, PastRound
from winnow.settings import Settings

INTENTS = [f"card_payment_not_recognised_{number}" for number in range(150)]
OFFER = {
    "state": "ready",
    "tasks": 1200,
    "error_bound": 0.05,
    "message": "Winnow can label 1,200 tasks. Run `winnow autolabel 1 --apply`.",
    "audit_size": 120,
    "audited": 120,
    "audit_wrong": 1,
    "classes": dict.fromkeys(INTENTS, 8),
    "unchecked_classes": INTENTS[2:],
}
MANY_LABELS = {
    "label_counts": dict.fromkeys(INTENTS, 2),
    "breakdown": {
        "evaluation_tasks": 20,
        "other_tasks": 280,
        "labels": {
            name: {"annotated": 2, "predicted": 2, "right": right, "precision": 50 * right, "recall": 50 * right}
            for name, right in zip(INTENTS, [2] * 149 + [0], strict=True)
        },
        "confusions": [
            {"sort": "wrong label", "annotated": name, "predicted": INTENTS[0], "count": 2, "tasks": [1041, 1007]}
            for name in INTENTS[-10:]
        ],
    },
}


def past(labels, evaluated=0, **scores):
    known = {"round": 1, "started": time.time(), "seconds": 1, "trained": True, "suggestions": True, "scored": 0}
    return PastRound(**known | scores, labels=labels, evaluated=evaluated)


def served(state, number=1, history=None, error=None, **facts):
    folder = ProjectFolder(state, number)
    folder.register(Settings())
    folder.write(Manifest(history=history or [past(20)], evaluation=list(range(150))))
    known = {"title": f"Tickets {number}", "control": "intent", "metric": "macro F1", "tasks": 2000, "labelled": 300}
    known |= {"label_counts": {"refund": 200, "delivery": 100}, "labels_until_round": 20}
    folder.write(Status(summary=Summary(**known | facts), error=error, refreshed_at=time.time()))
    return folder
