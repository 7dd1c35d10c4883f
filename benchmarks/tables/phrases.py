"""Tables of phrases, for classes and for taggers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.tables.cells import Rows, saved, spread

CLASSES = {"imdb": "IMDB", "ag_news": "AG News", "banking77": "Banking77", "hate_offensive": "hate_offensive"}
Points = Sequence[dict[str, Any]]


def _score(point: dict[str, Any]) -> float:
    return max(point["score"], point.get("self_trained", 0))


def _scores(points: Points) -> str:
    return spread(map(_score, points))


def _with_costs(points: Points) -> str:
    decisions, words = (np.mean([point[key] for point in points]) for key in ("decisions", "words"))
    return f"{_scores(points)} ({decisions:,.0f}; {words:,.0f})"


def _at(name: str, method: str, decisions: int) -> Points:
    return [p for run in saved(f"phrases-{name}") for p in run[method]["curve"] if p["decisions"] == decisions]


def phrases() -> Rows:
    def last(name: str, method: str) -> Points:
        return [run[method]["curve"][-1] for run in saved(f"phrases-{name}")]

    def equal(name: str, method: str) -> Points:
        return [run[method]["equal_words"] for run in saved(f"phrases-{name}")]

    asked = {
        "Nothing: the names alone": (last, "names"),
        "Winnow's phrases": (last, "phrases"),
        "The same without max-volume": (last, "without volume"),
        "The most frequent phrases": (last, "frequent phrases"),
        "Random documents, equal words": (equal, "random documents"),
        "Winnow's documents, equal words": (equal, "documents"),
        "Random documents, equal decisions": (last, "random documents"),
        "Winnow's documents, equal decisions": (last, "documents"),
        "The whole pool": (last, "whole pool"),
    }
    return [("Macro F1 (decisions; words)", *CLASSES.values())] + [
        (title, *(_with_costs(points(name, method)) for name in CLASSES)) for title, (points, method) in asked.items()
    ]


def phrase_curves() -> Rows:
    marks = (100, 200, 400)
    asked = {
        "phrases": "Winnow's phrases",
        "without volume": "The same without max-volume",
        "frequent phrases": "The most frequent phrases",
        "documents": "Winnow's documents",
        "both": "Winnow's documents, after 400 phrases",
    }
    return [("Data", "Decisions on", *marks)] + [
        (title, what, *(_scores(_at(name, method, mark)) for mark in marks))
        for name, title in CLASSES.items()
        for method, what in asked.items()
    ]


def span_phrases() -> Rows:
    asked = {
        "phrases": "Winnow's phrases",
        "volume": "The same, pivoting by volume",
        "frequent": "The most frequent candidates",
        "frequent names": "The same, capitals first",
        "random texts": "Random texts, equal words",
        "chosen texts": "Winnow's texts, equal words",
    }
    sets = saved("span-phrases")
    rows: Rows = [("Span F1 (decisions; words)", *sets)]
    rows += [(what, *(_with_costs([r[key] for r in runs]) for runs in sets.values())) for key, what in asked.items()]
    return rows + [
        (what, *(f"{np.mean([run['phrases'][key] for run in runs]):.0f}" for runs in sets.values()))
        for key, what in {"labelled": "Of Winnow's: given a label", "unsure": "Of Winnow's: can't tell"}.items()
    ]


def span_phrases_continued() -> Rows:
    sets = saved("span-phrases-continued")
    titles = {"phrases": "{} phrases", "alone": "{} texts", "beside": "100 phrases and {} texts"}
    rows: Rows = [("Span F1", *sets)]
    for key, title in titles.items():
        for points in zip(*(run[key] for (run,) in sets.values()), strict=True):
            rows.append((title.format(points[0]["decisions"]), *(f"{point['score']:.1f}" for point in points)))
    return rows
