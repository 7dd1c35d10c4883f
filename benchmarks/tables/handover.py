"""Labelling the rest."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.handover.audits import AUDITS, CASES
from benchmarks.tables.cells import Rows, saved


def _mean(runs: list[dict[str, Any]], key: str) -> float:
    return float(np.mean([run[key] for run in runs]))


def peoples_share() -> Rows:
    def row(name: str, own: list[dict[str, Any]], other: list[dict[str, Any]]) -> list[str]:
        counts = (f"{_mean(own, key):,.0f}" for key in ("tasks", "labels", "audit"))
        return [name, *counts, f"{_mean(own, 'error'):.1%}", *(f"{_mean(runs, 'share'):.0%}" for runs in (own, other))]

    return [
        ("At 5%", "Tasks", "Labels first", "Audit", "True error", "People's share", "In random order"),
        *(row(name, runs["winnow"], runs["random"]) for name, runs in saved("handover")["shares"].items()),
    ]


def _by_case(title: str, cell: Callable[[dict[str, Any]], str]) -> Rows:
    return [
        (title, "Bound", *(case.capitalize() for case in CASES)),
        *(
            (name, f"{float(error):.0%}", *(cell(cases[case]) for case in CASES))
            for name, errors in saved("handover")["validity"].items()
            for error, cases in errors.items()
        ),
    ]


def broken_promises() -> Rows:
    return _by_case(f"Over, of {AUDITS}", lambda found: str(found["over"]))


def refusals() -> Rows:
    return _by_case(f"Refused, of {AUDITS}; share taken", lambda found: f"{found['refused']}; {found['taken']:.0%}")
