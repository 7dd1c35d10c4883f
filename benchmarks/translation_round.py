"""Rounds of a translator, by the release's code or by today's. `translation` starts this file with one on the path.

It runs a round for each number of annotations that it reads. For `test` it prints its drafts of the test set.
"""

import json
import sys
import time
from pathlib import Path

QUEUED_TOKENS = 1500  # in both


def released(job: dict) -> tuple:
    from winnow.rounds import Learner

    from winnow.core import Example, Kind, Problem, Resources, Translation
    from winnow.settings import Settings

    pool = [Example(number, text, (Translation(target),)) for number, text, target in job["pool"]]
    learner = Learner(Problem(Kind.TRANSLATION, ()), Settings(**job["settings"]), Resources(None))
    return learner, lambda count: learner.run_round(pool[:count], pool[count:], learner.settings.queue_size)


def today(job: dict) -> tuple:
    from winnow.core.types import Document, Label, Resources, Translation
    from winnow.kinds import TRANSLATION
    from winnow.kinds.base import Problem
    from winnow.learning.learner import Lesson
    from winnow.learning.team import Team
    from winnow.settings import Settings

    pool = [Document(number, text) for number, text, _ in job["pool"]]
    labels = [Label(document, (Translation(row[2]),)) for document, row in zip(pool, job["pool"], strict=True)]
    team = Team([Problem(TRANSLATION, ())], Settings(**job["settings"]), Resources(None))
    return team.lead, lambda count: team.run_round([Lesson(labels[:count])], pool[count:], team.settings.queue_size)


def serve(code: str, job: dict) -> None:
    from winnow.selection.pools import fitting

    learner, run_round = (released if code == "released" else today)(job)
    text_of, test = {number: text for number, text, _ in job["pool"]}, [text for _, text, _ in job["test"]]
    for order in sys.stdin:
        if order.strip() == "test":
            print(json.dumps([answer[0].text for answer in learner.answers(test)]), flush=True)
            continue
        count, started = int(order), time.process_time()
        texts = [text_of[pick.id] for pick in run_round(count).picks]
        chosen = time.process_time()
        learner.suggest(texts[: fitting(texts, QUEUED_TOKENS)])
        learner.answers(test[: count // 10])
        seconds = {"choosing": chosen - started, "drafting": time.process_time() - chosen}
        print(json.dumps({"annotations": count, **seconds}), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], json.loads(Path(sys.argv[2]).read_text()))
