"""Where a data set goes, and in which format."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from winnow.core.storage import write_atomically
from winnow.core.text import Split
from winnow.core.types import WinnowError
from winnow.export.dataset import flat, whole
from winnow.export.dataset.card import FIRST_LINE, data_card
from winnow.export.dataset.rows import About, Row
from winnow.formats.studio.controls import Control

_WRITERS = {".jsonl": whole.json_lines, ".csv": flat.table, ".conll": flat.conll, ".json": whole.studio_tasks}
# UTF-8 has no halves of surrogate pairs, and Arrow refuses them in JSON too. A bare NUL makes a file binary.
_UNWRITABLE = re.compile(r"[\0\ud800-\udfff]")


def card_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.card.md")


def check_target(path: Path, *controls: Control) -> None:
    """Refuses what `write` would, so that nobody waits for the rows first."""
    try:
        _check(path, controls)
    except OSError as error:
        raise _unwritable(path, error) from None


def write(
    path: Path, rows: Sequence[Row], control: Control, about: About, split: Split, others: Sequence[Control] = ()
) -> list[str]:
    """Replaces the file and its card, each whole or not at all. Returns warnings, which the card holds too."""
    controls = [control, *others]
    check_target(path, *controls)
    if not rows:
        raise WinnowError(f"No task has a usable label yet, so {path} is not written. Label some first.")
    content, warnings = _WRITERS[path.suffix.lower()](rows, controls, split)
    content, replaced = _UNWRITABLE.subn("\ufffd", content)
    if replaced:
        warnings.append(
            f"{replaced:,} character(s) that the file cannot hold (NUL, or half of a surrogate pair) are written as "
            "U+FFFD. Offsets stay the same."
        )
    card = data_card(path.name, rows, controls, about, warnings)
    _replace(path, content)
    _replace(card_path(path), card)
    return warnings


def _check(path: Path, controls: Sequence[Control]) -> None:
    if path.is_dir():
        raise WinnowError(f"{path} is a folder. Name a file, such as {path / 'dataset.jsonl'}.")
    if path.suffix.lower() not in _WRITERS:
        raise WinnowError(f"Cannot tell the format of {path}. End its name in .jsonl, .csv, .conll or .json.")
    if path.suffix.lower() == ".conll" and not any(control.kind.has_offsets for control in controls):
        raise WinnowError(f"CoNLL holds spans, and this project has {controls[0].kind}. Write .jsonl, .csv or .json.")
    card = card_path(path)
    for file in map(_behind_links, (path, card)):
        if not file.parent.is_dir():
            raise WinnowError(f"Cannot write {path}: there is no folder {file.parent}. Make it, or choose another.")
        if not os.access(file.parent, os.W_OK | os.X_OK):
            raise WinnowError(f"Cannot write {path}: you may not write in {file.parent}. Choose another folder.")
        if file.exists() and not (file.is_file() and os.access(file, os.W_OK)):
            raise WinnowError(f"Cannot replace {file}: it is not a file that you may write. Choose another name.")
    if card.exists() and not card.read_bytes().startswith(FIRST_LINE.encode()):
        raise WinnowError(
            f"The data card would replace {card}, which is not Winnow's. Move it, or choose another name."
        )


def _replace(path: Path, content: str) -> None:
    try:
        file = _behind_links(path)
        mode = file.stat().st_mode if file.exists() else None
        write_atomically(file, content.encode())
        if mode is not None:  # a private file stays private
            file.chmod(mode)
    except OSError as error:
        raise _unwritable(path, error) from None


def _behind_links(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _unwritable(path: Path, error: OSError) -> WinnowError:
    return WinnowError(f"Cannot write {path} ({error.strerror}). Choose another name or folder.")
