"""Scores that put rows into an order, the lowest first, and that change as few of them as can be."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise

# Between the scores' logarithms, so that there is always room before the first, and none turns negative.
_STEP, _LEAST_STEP = 1e-6, 1e-12
_ROOM = 1000  # steps behind a new head, for the rows that will follow it
_FIRST = math.log(0.001)


def placed(scores: Mapping[int, float], order: Sequence[int], head: int) -> dict[int, float]:
    """The new scores alone. If most of the first `head` rows must move, all do, which makes room again."""
    logs = {task: math.log(score) for task, score in scores.items() if score > 0}
    moved = _fewest_moves(logs, order)
    if 2 * len(moved.keys() & order[:head]) > head:
        moved = _fewest_moves({task: logs[task] for task in order[head:] if task in logs}, order)
    return {task: math.exp(log) for task, log in moved.items()}


def _fewest_moves(logs: Mapping[int, float], order: Sequence[int]) -> dict[int, float]:
    kept, moved = _longest_rising(logs, order), dict[int, float]()
    for before, after in pairwise([-1, *kept, len(order)]):
        count, is_last = after - before, after == len(order)
        if before < 0:
            start, step = (_FIRST if is_last else logs[order[after]]) - (count + _ROOM) * _STEP, _STEP
        else:
            start = logs[order[before]]
            step = _STEP if is_last else min(_STEP, (logs[order[after]] - start) / count)
        moved |= {order[before + number]: start + number * step for number in range(1, count)}
    return moved


def _longest_rising(logs: Mapping[int, float], order: Sequence[int]) -> list[int]:
    """The most places whose scores rise, by enough for those that lie between them."""
    heights, ends, previous = list[float](), list[int](), dict[int, int]()
    for place, task in enumerate(order):
        if task in logs:
            length = bisect_right(heights, height := logs[task] - place * _LEAST_STEP)
            previous[place] = ends[length - 1] if length else -1
            heights[length : length + 1], ends[length : length + 1] = [height], [place]
    found = ends[-1:]
    while found and previous[found[-1]] >= 0:
        found.append(previous[found[-1]])
    return found[::-1]
