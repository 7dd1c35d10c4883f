"""The loop of the release, run by its own code. `released` starts this file with that code on the path.

It reads a job as JSON from the file that it is given, keeps features in the folder after that, and prints the trace.
"""

# isort: skip_file
import json
import sys
from pathlib import Path

from winnow.backend.queueing import _arrange, _reserve_evaluation
from winnow.backend.state import Manifest
from winnow.core import Background, Example, Kind, Problem, Resources, Span
from winnow.rounds import Learner
from winnow.selection.pools import distinct_texts
from winnow.settings import Settings


def examples(rows: list, kind: Kind) -> list[Example]:
    part = (lambda plain: Span(*plain)) if kind is Kind.SPANS else str
    return [Example(number, text, tuple(map(part, answer))) for number, text, answer in rows]


def trace(job: dict, cache: Path) -> dict:
    kind = Kind.SPANS if job["spans"] else Kind.CLASSES
    problem, resources = Problem(kind, tuple(job["labels"]), job["multiple"]), Resources(cache)
    truth, test = {e.id: e for e in distinct_texts(examples(job["pool"], kind))}, examples(job["test"], kind)
    settings, manifest = Settings(seed=job["seed"], strategy=job["strategy"], suggestions="never"), Manifest()
    pool = [Example(e.id, e.text) for e in truth.values()]
    _reserve_evaluation(manifest, pool, 0, settings)
    learner, labelled, scores, queue = Learner(problem, settings, resources), [], [], []
    for count in range(job["marks"][-1] + 1):
        training = [truth[task] for task in labelled if task not in manifest.evaluation]
        free = truth.keys() - labelled
        open_ = [e for e in pool if e.id in free and e.id not in manifest.evaluation]
        is_round, background = count % settings.retrain_every == 0, Background([e.text for e in open_])
        if is_round and job["strategy"] != "random":
            learner.fit(training, background)
        if count in job["marks"]:
            scored = learner if is_round and job["strategy"] != "random" else Learner(problem, settings, resources)
            if scored is not learner:
                scored.fit(training, background)
            scores.append(scored.evaluate(test))
        if is_round and count < job["marks"][-1]:
            chosen, front = learner.choose(training, open_, settings.queue_size), queue[:1]
            picks = _arrange(manifest, chosen, front, [], free, count, settings.queue_size, False)
            manifest.queue.reasons, queue = {str(pick.id): pick.reason for pick in picks}, [pick.id for pick in picks]
        labelled += [queue.pop(0)] if count < job["marks"][-1] else []
    return {"scores": scores, "chosen": labelled}


if __name__ == "__main__":
    print(json.dumps(trace(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]))))
