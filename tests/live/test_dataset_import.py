import json

from tests.export.test_dataset import ABOUT, NAMES, anna, row
from winnow.export.dataset import write
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.marks import is_winnows

CONFIG = f'<View><Text name="body" value="$ticket.body"/>{NAMES}</View>'


def test_label_studio_imports_a_finished_set_and_its_origins(label_studio, tmp_path):
    rows = [
        row(number, "Anna \ud83d", answer, origin=origin)
        for number, (origin, answer) in enumerate((o, a) for o in ("person", "winnow") for a in (anna("Anna"), ()))
    ]
    write(tmp_path / "out.json", rows, parse_config(CONFIG), ABOUT, "words")
    project = label_studio.post("/api/projects/", {"title": "Imported", "label_config": CONFIG})["id"]
    tasks = json.loads((tmp_path / "out.json").read_text("utf-8"))
    ids = label_studio.post(f"/api/projects/{project}/import?return_task_ids=true", tasks)["task_ids"]
    stored = [label_studio.get(f"/api/tasks/{number}/") for number in ids]
    assert [task["meta"]["origin"] for task in stored] == ["person", "person", "winnow", "winnow"]
    annotations = [annotation for task in stored for annotation in task["annotations"]]
    assert [(len(a["result"]), is_winnows(a), a["ground_truth"]) for a in annotations] == [
        (1, False, False),
        (0, False, False),
        (1, True, False),
        (0, True, False),
    ]
