"""A study as a table, a sentence and a plot."""

from dataclasses import astuple
from pathlib import Path

import numpy as np

from winnow.core.types import Array
from winnow.simulation.curves import Study
from winnow.simulation.shipped import WATCHED


def mean_and_spread(scores: Array) -> str:
    """The mean over seeds, ± their standard deviation."""
    return f"{scores.mean():.1f} ± {scores.std(ddof=1):.1f}" if len(scores) > 1 else f"{scores.mean():.1f}"


def table(study: Study) -> str:
    """One row for each method at each number of labels."""
    rows: list[tuple[str, ...]] = [("method", "labels", "of pool", "tokens", study.metric)]
    for method in study.methods:
        for seeds in study.curves(method).swapaxes(0, 1):
            examples, tokens, _ = seeds.mean(axis=0)
            share = f"{examples / study.examples:.0%}"
            rows.append((method, f"{examples:,.0f}", share, f"{tokens:,.0f}", mean_and_spread(seeds[:, 2])))
    rows.append(("all labels", f"{study.examples:,}", "100%", f"{study.tokens:,}", f"{study.full:.1f}"))
    if study.runs[0].curve[0].chrf is not None:
        chrf = [mean_and_spread(seeds) for method in study.methods for seeds in _chrf(study, method).T]
        rows = [(*row, cell) for row, cell in zip(rows, ["chrF", *chrf, ""], strict=True)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))])
        for name, *cells in rows
    )


def _chrf(study: Study, method: str) -> Array:
    return np.array([[point.chrf for point in run.curve] for run in study.runs if run.method == method])


def verdict(study: Study) -> str:
    """One sentence: what each method needed for 99% of the full score, with random last."""
    if not study.full:
        return f"Even with every label the {study.metric} is 0, so there is nothing to save. Check the two files."
    clauses = []
    for method in sorted(study.methods, key=lambda method: method == "random"):
        if needed := study.needed(method):
            cost = (
                f"{needed.examples / study.examples:.0%} of the pool, {needed.tokens / study.tokens:.0%} of its tokens"
            )
            clauses.append(f"{method} needed {needed.examples:,.0f} labels ({cost})")
        else:
            examples, _, score = study.curves(method).mean(axis=0)[-1]
            clauses.append(f"{method} was still short at {examples:,.0f} labels ({score:.1f})")
    return f"To reach 99% of the full {study.metric} ({study.target:.1f} of {study.full:.1f}), {'; '.join(clauses)}."


def early_verdict(study: Study) -> list[str]:
    """For runs of the loop as it ships: where each method ended, and what it suggested on the way."""
    sentences = []
    for method in study.methods:
        examples, _, score = study.curves(method).mean(axis=0)[-1]
        counts = [astuple(run.suggestions) for run in study.runs if run.method == method and run.suggestions]
        tasks, suggested, shown, right = np.sum(counts, axis=0)
        seen = (
            f"{suggested / tasks:.0%} came with a suggestion, and {right / shown:.0%} of what was shown was right"
            if shown
            else "none came with a suggestion"
        )
        sentences.append(
            f"{method}: {study.metric} {score:.1f} after {examples:,.0f} labels. "
            f"Of the first {min(WATCHED, examples):,.0f} tasks, blind ones aside, {seen}."
        )
    return sentences


def plot(studies: dict[str, Study], path: Path) -> None:
    """For each titled study, the score against labels and against tokens; a band spans the seeds."""
    from matplotlib.figure import Figure  # slow to import

    figure = Figure(figsize=(10, 3.8 * len(studies)), layout="constrained")
    for row, (title, study) in zip(figure.subplots(len(studies), 2, squeeze=False), studies.items(), strict=True):
        for column, (axes, unit) in enumerate(zip(row, ("Labels", "Tokens labelled"), strict=True)):
            for method in study.methods:
                curves = study.curves(method)
                cost, scores = curves[:, :, column].mean(axis=0), curves[:, :, 2]
                (line,) = axes.plot(
                    cost, scores.mean(axis=0), "o-", ms=3, label=method, c={"random": "gray"}.get(method)
                )
                axes.fill_between(cost, np.min(scores, 0), np.max(scores, 0), color=line.get_color(), alpha=0.2, lw=0)
            axes.axhline(study.full, color="black", lw=1, label="all labels")
            axes.axhline(study.target, color="black", lw=1, ls=":", label="99% of that")
            axes.set(xlabel=unit, ylabel=study.metric, title=title, xlim=(0, None))
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.locator_params(axis="x", nbins=6)
            axes.grid(alpha=0.25)
        row[0].legend(loc="lower right")
    figure.savefig(path, dpi=90)
