"""Which of a project's controls an exported folder answers."""

from dataclasses import replace

from tests.samples import CLASSIFIED
from tests.several import options
from winnow import api
from winnow.backend.commands.exporting import export
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.model_store import save_team
from winnow.backend.state.records import Manifest
from winnow.core.types import silent
from winnow.formats.studio.forms import served_form
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.settings import Settings

AFTER = 'visibleWhen="choice-selected" whenTagName="{}"'.format
ASKED = {"mood": "", "flag": "", "detail": AFTER("reason"), "reason": AFTER("flag"), "urgent": ""}
CHOICES = (f'<Choices name="{n}" toName="t" {when}>{options("Choice", "ab")}</Choices>' for n, when in ASKED.items())
CONFIG = f'<View><Text name="t" value="$text"/>{"".join(CHOICES)}</View>'


def test_a_flag_that_people_mostly_leave_blank_is_not_set_on_every_text(resources, tmp_path):
    folder, settings = ProjectFolder(tmp_path, 1), Settings(control="all", suggestions="never")
    form, labels = served_form(CONFIG, settings), [replace(x, answer=("ab"[x.id % 2],)) for x in CLASSIFIED[:8]]
    team = Team(form.problems, settings, resources)
    team.fit([Lesson(labels, is_optional=name in ("mood", "flag")) for name in form.names], [])
    folder.register(settings)
    folder.write(Manifest(label_config=CONFIG))
    save_team(folder, team, settings)
    notes = " ".join(export(folder, tmp_path / "model", False, False, silent)[1])
    (found,) = api.load(tmp_path / "model").predict(["Rates rose."])
    assert [region["from_name"] for region in found.result] == ["mood", "urgent"]
    assert all(name in notes for name in ("'mood'", "control=flag", "detail, reason")) and "urgent" not in notes
