"""A file as each of the controls reads it, for the commands that work without Label Studio."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from winnow.cli.common import ProgressLine, report_unlearned
from winnow.core.knowledge import Knowledge
from winnow.core.types import WinnowError
from winnow.formats.files.datasets import Dataset, read_dataset
from winnow.formats.files.decoding import read_text
from winnow.formats.files.knowledge import load_knowledge
from winnow.formats.studio.controls import Control
from winnow.formats.studio.forms import Form, served_form
from winnow.formats.studio.omissions import not_served
from winnow.settings import ALL_CONTROLS, Settings


@dataclass(frozen=True)
class Reader:
    config: str | None  # XML, or a file that holds it
    settings: Settings
    progress: ProgressLine
    merge_runs: bool
    column: int | None = None
    needs_pool: bool = False

    def read(self, path: Path, names: Sequence[str] = ()) -> tuple[Form, list[Dataset]]:
        """Without a config, `names` says which controls another file had."""
        if self.config is None:
            each = [self._read(path, None, name) for name in names] if len(names) > 1 else self._guessed(path)
            served = [own.control.name for own in each]
            left_out = tuple(name for name in each[0].control.around.unserved if name not in served)
        else:
            xml = self.config if self.config.lstrip().startswith("<") else read_text(Path(self.config))
            form = served_form(xml, self.settings)
            wanted = form.names if len(form.names) > 1 else [self.settings.control]
            each, left_out = [self._read(path, *own) for own in zip(form.controls, wanted, strict=True)], form.left_out
            for line in [] if names else not_served(xml, form.controls):
                self.progress.say(line)
        for dataset in each:
            self._tell(path, dataset)
        return Form(tuple(own.control for own in each), left_out).with_owners(), each

    def knowledge(self, form: Form, datasets: Sequence[Dataset]) -> Knowledge:
        """Of one control, whose `datasets` these are."""
        imported = {text: answer for dataset in datasets for text, answer in dataset.imported.answers.items()}
        given = load_knowledge(datasets[0].control, datasets[0].adapt(self.settings), form.vocabulary)
        return replace(given, imported=imported)

    def _guessed(self, path: Path) -> list[Dataset]:
        wanted = self.settings.control
        if wanted == ALL_CONTROLS:
            first = self._read(path, None, None)
            each = [first, *(self._read(path, None, name) for name in first.control.around.unserved)]
            return [own for own in each if own.control.name == wanted] or each
        if wanted and "," in wanted:
            try:
                return [self._read(path, None, name) for name in dict.fromkeys(map(str.strip, wanted.split(",")))]
            except WinnowError as error:
                try:
                    return [self._read(path, None, wanted)]  # a column's name may hold a comma
                except WinnowError:
                    raise error from None
        return [self._read(path, None, wanted)]

    def _read(self, path: Path, control: Control | None, wanted: str | None) -> Dataset:
        return read_dataset(
            path,
            control,
            wanted,
            self.column,
            self.settings.translates,
            prelabels=self.settings.prelabels,
            merge_runs=self.merge_runs,
            needs_pool=self.needs_pool,
        ).by_people()

    def _tell(self, path: Path, dataset: Dataset) -> None:
        tasks, found = dataset.tasks, dataset.control
        asked = f"{found.kind} in {found.name!r} and " * bool(self.config or found.labels or not found.kind.has_labels)
        self.progress.say(
            f"{path}: {len(tasks.labelled):,} labelled and {len(tasks.pool):,} unlabelled tasks, with "
            f"{asked}the text in {found.source.field.strip()!r}."
        )
        for line in [*report_unlearned(tasks.notes), *dataset.imported.notes, *dataset.remarks]:
            self.progress.say(f"{path}: {line}")
