"""Taking the operator's terms and descriptions along into the state folder's files/."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from winnow.backend.project.knowledge import stored_file
from winnow.backend.state.folder import ProjectFolder, is_bare_name, writing
from winnow.core import storage
from winnow.core.types import WinnowError
from winnow.formats.files.knowledge import file_text, parsed
from winnow.formats.studio.controls import Control
from winnow.settings import KNOWLEDGE_FILES, Settings

_LONGEST_NAME = 50  # characters, of up to four bytes


def checked_files(state: Path, control: Control, settings: Settings, own: Collection[str]) -> dict[str, Path]:
    """Of the settings in `own`, the files that are not yet in files/. Raises for one that is missing or bad."""
    outside = {}
    for key in KNOWLEDGE_FILES:
        if key not in own or not (name := getattr(settings, key)):
            continue
        path, stored = Path(os.path.expanduser(name)), state / "files" / name
        if is_bare_name(name) and os.path.isfile(stored) and (not os.path.isfile(path) or path.samefile(stored)):
            path = stored
        elif os.path.isfile(path):
            outside[key] = path
        else:
            raise WinnowError(
                f"There is no file {name}, here or in {state / 'files'}. Check the path. If it is in the server's "
                "files/, set WINNOW_STATE_DIR as it is for `winnow serve`."
            )
        _check(key, path, control, settings)
    return outside


def check_stored(state: Path, control: Control, settings: Settings) -> None:
    for key in KNOWLEDGE_FILES:
        if name := getattr(settings, key):
            _check(key, stored_file(key, name, state), control, settings)


@contextmanager
def files_taken_along(
    folder: ProjectFolder, control: Control, settings: Settings, own: Collection[str]
) -> Iterator[tuple[Settings, bool]]:
    """Gives the settings that name the copies, and whether there are any. An error inside undoes the copying."""
    sources = checked_files(folder.state, control, settings, own)
    names = {key: _name_of_copy(folder.id, key, source) for key, source in sources.items()}
    earlier: dict[Path, bytes | None] = {}
    try:
        with writing(folder.state):
            for key, source in sources.items():
                copy = folder.state / "files" / names[key]
                replaced = copy.read_bytes() if copy.exists() else None
                storage.write_atomically(copy, source.read_bytes())
                earlier[copy] = replaced
        yield settings.changed(**names), bool(names)
    except WinnowError:
        for copy, replaced in earlier.items():
            if replaced is None:
                copy.unlink()
            else:
                storage.write_atomically(copy, replaced)
        raise


def check_arrival(folder: ProjectFolder, settings: Settings) -> None:
    """Once connected, the server has written these settings into its own state folder."""
    if not folder.registered or folder.settings() != settings:
        raise WinnowError(
            f"Connected, but the server does not use {folder.state}, so your files have not reached it. Run this "
            "again where `winnow serve` runs (in its container, if it has one), with the same WINNOW_STATE_DIR."
        )


def _check(key: str, path: Path, control: Control, settings: Settings) -> None:
    """Labels that come from the tasks are known only to a round."""
    parsed(key, path, file_text(path), control, settings.split, not control.label_field, settings.translates)


def _name_of_copy(project: int, key: str, source: Path) -> str:
    return f"project-{project}-{key}-" + re.sub(r"[^\w.-]+", "_", source.name)[-_LONGEST_NAME:]
