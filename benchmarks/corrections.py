"""What an annotator must correct in 300 CoNLL-2003 tasks, beside c797860: `python -m benchmarks.corrections`."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmarks.common import WORK, load, save
from benchmarks.reaction import PACE, served
from benchmarks.studio import studio
from benchmarks.yardstick.sets import split
from tests.live.harness import Project, Service
from winnow.core.types import Span
from winnow.formats.studio.config import write_config
from winnow.formats.studio.results import read_result, write_result

LABELS = 300


def corrections(suggested: Collection[Span], right: Collection[Span]) -> int:
    """Spans to add or to delete. Mending the label or the edges of one is a single correction."""
    wrong, missing = set(suggested) - set(right), set(right) - set(suggested)
    count = len(missing)
    for span in sorted(wrong):
        mended = next((own for own in sorted(missing) if own.start < span.end and span.start < own.end), None)
        count += mended is None
        missing.discard(mended)
    return count


def annotate(service: Service, is_release: bool) -> Counter[str]:
    control, pool = load("conll2003", "train").control, split("conll2003").pool
    right = {label.text: label.answer for label in pool}
    gold = {text: write_result(answer, text, control) for text, answer in right.items()}
    client = replace(service.client)  # with a connection of its own
    project = Project(client, service.state, 0, config=write_config(control), gold=gold)
    project.add(list(right))
    project.folder.path.mkdir(parents=True)
    (cache := WORK / ("cache-released" if is_release else "cache")).mkdir(exist_ok=True)
    project.folder.features.symlink_to(cache)
    counts, first_marked = Counter[str](), dict[tuple[str, str], int]()
    with served(service, project, is_release, settings=()):
        for number in range(LABELS):
            started, task = time.monotonic(), project.next()
            text, shown = task["data"]["text"], task["predictions"]
            suggested = read_result(shown[0]["result"], text, control, set()) if shown else ()
            is_blind, needed = task["id"] in project.folder.manifest().evaluation, corrections(suggested, right[text])
            counts.update(names=len(right[text]), corrections=needed, in_blind=needed * is_blind)
            for span in right[text]:
                marked_at = first_marked.setdefault((text[span.start : span.end], span.label), number)
                if marked_at <= number - 2 and not is_blind:
                    counts.update(known=1, known_filled=int(span in suggested))
            time.sleep(max(0, started + PACE - time.monotonic()))
            project.submit(task)
    return counts


if __name__ == "__main__":
    with studio() as running, ThreadPoolExecutor() as threads:
        (running.state / "released").mkdir()
        sides = threads.map(annotate, [running, Service(running.client, running.state / "released")], [False, True])
        save("corrections", dict(zip(("winnow", "released"), sides, strict=True)))
