"""Any file of texts, labelled or not: the one place that decides which reader a file needs."""

from collections.abc import Callable
from pathlib import Path

from winnow.formats.files.decoding import FileError, read_text
from winnow.formats.files.forms import (
    doccano,
    exports,
    finished_sets,
    plain,
    prodigy,
    refused,
    rows,
    spacy,
    token_lists,
    token_rows,
)
from winnow.formats.files.reading.assembly import Dataset
from winnow.formats.files.reading.file import File
from winnow.formats.studio.controls import Control
from winnow.formats.studio.versions import NONE

__all__ = ["Dataset", "read_dataset"]

# How to tell each form, and its reader. The first that fits is taken.
_FORMS: tuple[tuple[Callable[[File], bool], Callable[[File], Dataset]], ...] = (
    (refused.is_webanno, refused.webanno),
    (refused.is_brat, refused.brat),
    (refused.is_python, refused.python),
    (spacy.has_pairs, spacy.read_pairs),
    (finished_sets.fits, finished_sets.read),
    (exports.is_full, exports.read_full),
    (exports.is_flat, exports.read_flat),
    (prodigy.fits, prodigy.read),
    (token_lists.has_tagged_texts, token_lists.read_tagged_texts),
    (token_lists.fits, token_lists.read),
    (token_rows.fits, token_rows.read),
    (refused.is_whole_table, refused.whole_table),
    (spacy.has_halves, spacy.read_halves),
    (spacy.has_cats, spacy.read_cats),
    (doccano.fits, doccano.read),
    (rows.fits, rows.read),
    (refused.is_fasttext, refused.fasttext),
    (plain.is_conll, plain.read_conll),
    (refused.is_table, refused.table_without_header),
    (lambda file: True, plain.read_lines),
)


def read_dataset(
    path: Path,
    control: Control | None = None,
    wanted: str | None = None,
    column: int | None = None,
    translates: bool = False,
    texts_only: bool = False,
    prelabels: str | None = NONE,
    merge_runs: bool = False,
    needs_pool: bool = False,
) -> Dataset:
    """With `texts_only`, annotations are passed over. `prelabels` is the setting: without it, predictions are too.

    `merge_runs` makes one span of neighbours with the same tag, where tags have no prefixes. With `needs_pool`, a file
    without an unlabelled row gives up those that may be: an empty list of labels, or NA.
    """
    text = read_text(path)
    if not text.strip():
        raise FileError(path, "the file is empty.")
    translates = not control.kind.has_labels if control else translates
    file = File(path, text, control, wanted, column, translates, texts_only, prelabels, merge_runs, needs_pool)
    return next(read for fits, read in _FORMS if fits(file))(file)
