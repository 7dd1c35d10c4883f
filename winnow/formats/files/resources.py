"""The files that settings name: similarity pairs, word vectors and parallel texts."""

import math
from pathlib import Path

import numpy as np

from winnow.core.types import Array, Progress, Resources, ScoredPair, TextPair
from winnow.formats.files import tables
from winnow.formats.files.datasets import read_dataset
from winnow.formats.files.decoding import FileError, read_text, split_lines
from winnow.settings import Settings

# Winnow's own names, then SICK's, Quora's and the STS benchmark's.
_FIRST = ("a", "sentence_a", "question1", "sentence1")
_SECOND = ("b", "sentence_b", "question2", "sentence2")
_SCORE = ("score", "relatedness_score", "is_duplicate", "label")
_MOST_VECTORS = 100_000  # such files list the commonest words first


def load_resources(settings: Settings, cache: Path, progress: Progress) -> Resources:
    pairs = read_pairs(Path(settings.pairs)) if settings.pairs else None
    vectors = read_vectors(Path(settings.vectors)) if settings.vectors else None
    parallel = read_parallel(Path(settings.parallel), progress) if settings.parallel else []
    return Resources(cache, progress, pairs, vectors, parallel)


def read_parallel(path: Path, progress: Progress) -> list[TextPair]:
    dataset = read_dataset(path, translates=True)
    if dataset.control.kind.has_labels or not dataset.tasks.labelled:
        raise FileError(path, "parallel texts need rows under the columns source and target.", 1)
    progress(f"Read {len(dataset.tasks.labelled):,} parallel texts")
    return [(label.text, label.answer[0].text) for label in dataset.tasks.labelled]


def read_pairs(path: Path) -> list[ScoredPair]:
    """Scores run from 0 to 1, or to 5 as in SICK."""
    text = read_text(path)
    header = tables.find_header(text, (*_FIRST, *_SECOND, *_SCORE))
    rows = tables.read_table(path, text, header) if header else []
    filled = {name for row in rows for name in row}
    names = [next((name for name in side if name in filled), "") for side in (_FIRST, _SECOND, _SCORE)]
    if not all(names):
        raise FileError(path, "pairs need rows under the columns a, b and score (or SICK's or Quora's names).", 1)
    pairs = []
    for row in rows:
        first, second, written = (row.get(name, "").strip() for name in names)
        try:
            score = float(written.replace(",", "."))
        except ValueError:
            score = math.nan
        if not 0 <= score <= 5:
            raise FileError(path, f"the score {written!r} is not a number from 0 to 1, or from 0 to 5.", row.line)
        pairs += [(first, second, score)] if first and second else []
    if not pairs:
        raise FileError(path, "no row has two texts.")
    scale = 5 if max(score for _, _, score in pairs) > 1 else 1
    return [(first, second, score / scale) for first, second, score in pairs]


def read_vectors(path: Path) -> tuple[list[str], Array]:
    """GloVe's text format: a word and its numbers on each line. word2vec's first line of sizes is passed over."""
    lines = [(n, line.rstrip()) for n, line in enumerate(split_lines(read_text(path)), 1) if line.strip()]
    if lines and all(part.isdigit() for part in lines[0][1].split()) and len(lines[0][1].split()) == 2:
        lines = lines[1:]
    width = len(lines[0][1].split()) - 1 if lines else 0
    if width < 1:
        raise FileError(path, "each line must hold a word and then its numbers, as GloVe's files do.", 1)
    words, rows = [], []
    for number, line in lines[:_MOST_VECTORS]:
        word, *values = line.rsplit(None, width)
        try:
            with np.errstate(over="ignore"):
                row = np.array(values, dtype=np.float32)
        except ValueError:
            row = np.zeros(0, dtype=np.float32)
        if len(row) != width or not np.isfinite(row).all():
            raise FileError(path, f"expected a word and {width} numbers, as on the first line.", number)
        words.append(word)
        rows.append(row)
    return words, np.stack(rows)
