"""A new kind of task and a new teacher each take one file."""

import re
from pathlib import Path

import pytest

import winnow
from tests.kinds.toy_kind import Rated, Stars
from tests.kinds.toy_teacher import Keyword
from winnow import kinds
from winnow.backend.state import model_store
from winnow.backend.state.folder import ProjectFolder
from winnow.core.types import silent
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.results import write_result
from winnow.formats.studio.tasks import read_tasks
from winnow.learning.learner import Lesson
from winnow.settings import Settings

CONFIG = """<View><Text name="text" value="$text"/>
  <Stars name="feel" toName="text"><Choice value="*"/><Choice value="**"/><Choice value="***"/></Stars></View>"""


def test_a_round_with_a_toy_kind_and_a_toy_teacher(monkeypatch, tmp_path):
    monkeypatch.setitem(kinds.KINDS, "stars", Rated())
    control, settings, folder = parse_config(CONFIG), Settings(suggestions="always"), ProjectFolder(tmp_path, 1)
    texts = ["it " * words for words in (1, 3, 6, 9)] + ["endless " * 11]
    tasks = [{"id": number, "data": {"text": text}} for number, text in enumerate(texts)]
    tasks[0]["annotations"] = [{"result": write_result((Stars(1),), texts[0], control)}]
    found, team = read_tasks(tasks, control), model_store.new_team(folder, [control.problem], settings, silent)
    assert {pick.reason for pick in team.run_round([Lesson(found.labelled)], found.pool, 4).picks} == {"diverse"}

    picks = team.run_round([Lesson(found.labelled, [Keyword("endless", (Stars(3),))])], found.pool, 4).picks
    assert [(label.id, label.origin) for label in team.lead.model.labels] == [(0, "person"), (4, "keyword")]
    # One star at one word and three at eleven: 1.4 and 2.6 are in doubt, and 2 and 3 are not.
    assert {pick.id for pick in picks if pick.reason == "uncertain"} >= {1, 3} == {pick.id for pick in picks[:2]}
    model_store.save_team(folder, team, settings)
    (suggestion,) = model_store.load_team(folder, silent).lead.suggest([texts[2]])
    assert write_result(suggestion.answer, texts[2], control) == [
        {"from_name": "feel", "to_name": "text", "type": "stars", "value": {"stars": ["**"]}}
    ]


@pytest.mark.parametrize(
    ("pattern", "owners"),
    [
        (
            r"\b(SPANS|CLASSES|TRANSLATION)\b|\.type [!=]= \"(labels|textarea)|isinstance\(\w+, (Span|Transl)",
            "kinds/|config",
        ),
        (r"/api/|/projects/\{", "studio/client"),
        (
            r"write_(snapshots|json|atomically)\(|\.write\(\w+\.path",
            "core/storage|state/folder|export/|simulation/|demo/|project/carrying",  # the last copies the user's files
        ),
    ],
    ids=["which kind", "Label Studio's paths", "writing state"],
)
def test_some_things_are_known_in_one_place(pattern, owners):
    root = Path(winnow.__file__).parent
    knowing = [p.relative_to(root).as_posix() for p in root.rglob("*.py") if re.search(pattern, p.read_text())]
    assert knowing and [name for name in knowing if not re.search(owners, name)] == []
