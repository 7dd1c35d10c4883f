import re
import shutil
from dataclasses import asdict

from tests.live.harness import ACCOUNT, wait_for
from tests.samples import TAGGED, conll
from winnow import storage
from winnow.backend.client import LabelStudio
from winnow.demo.projects import from_file
from winnow.settings import Settings


def test_the_demo_serves_a_pre_annotated_task(service, empty_database, tmp_path):
    (tmp_path / "demo" / "label-studio").mkdir(parents=True)
    shutil.copy(empty_database, tmp_path / "demo" / "label-studio" / "label_studio.sqlite3")
    storage.write_json(tmp_path / "demo" / "account.json", asdict(ACCOUNT))
    process = service.start("demo")
    wait_for(lambda: "Ctrl+C" in service.log or process.poll() is not None, seconds=400)
    assert ACCOUNT.password in service.log
    url, project = re.search(r"(http://127.0.0.1:\d+)/projects/(\d+)/data", service.log).groups()
    assert LabelStudio(url, ACCOUNT.token).get(f"/api/projects/{project}/next/")["predictions"][0]["result"]


def test_a_demo_project_from_a_conll_or_a_text_file(tmp_path):
    (tmp_path / "a.conll").write_text(conll(TAGGED[:40]))
    (tmp_path / "a.txt").write_text("It rained all day.\nAnna left.\n")
    tagged, plain = (from_file(tmp_path / name, ("DRUG",), Settings()) for name in ("a.conll", "a.txt"))
    assert (len(tagged.tasks), sum("annotations" in task for task in tagged.tasks)) == (40, 10)
    assert (tagged.layout.labels, plain.layout.labels) == (("LOC", "ORG", "PER"), ("DRUG",))
    assert plain.tasks == [{"data": {"text": "It rained all day."}}, {"data": {"text": "Anna left."}}]
