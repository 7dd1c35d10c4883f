"""`winnow connect --set terms=FILE`."""

import json
import threading

from werkzeug.serving import make_server

from tests.live.harness import wait_for
from winnow.backend.commands import doctor
from winnow.backend.http.routes import create_app
from winnow.backend.project.knowledge import project_knowledge
from winnow.backend.project.visit import visiting
from winnow.core.types import silent
from winnow.formats.studio.config import parse_config


def test_connect_takes_a_term_list_along(new_project, service, winnow, tmp_path, monkeypatch, request):
    project, file = new_project(3), tmp_path / "my.csv"
    server = make_server("127.0.0.1", 0, create_app(project.environment, lambda _: None), threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    request.addfinalizer(server.shutdown)

    def connect(content, **variables):
        file.write_text(content)
        arguments = ("--backend-url", f"http://127.0.0.1:{server.port}", "--set", "terms=my.csv")
        return winnow("connect", project.id, *arguments, **service.variables | variables)

    def running():
        with visiting(project.environment, project.id) as visit:
            known = project_knowledge(visit, parse_config(visit.project["label_config"]))
        return [match.term for match in known.knowledge.terms.matches("Paris and Rome")], len(known.problems)

    refused = connect("label,term\nLOC,Paris\nLOCK,Rome\n")
    assert refused.exit_code and "my.csv, line 3" in refused.output and "Did you mean LOC?" in refused.output
    assert not project.client.backends.where(project=project.id) and not (tmp_path / "files").exists()

    elsewhere = connect("label,term\nLOC,Paris\n", WINNOW_STATE_DIR=str(tmp_path / "other"))
    assert elsewhere.exit_code and "the same WINNOW_STATE_DIR" in elsewhere.output

    assert connect("label,term\nLOC,Paris\n").exit_code == 0
    (entry,) = project.client.backends.where(project=project.id)
    name = json.loads(entry["extra_params"])["terms"]
    assert (name, running()) == (f"project-{project.id}-terms-my.csv", (["Paris"], 0))

    project.folder.take_mark("heard")
    assert connect("label,term\nLOC,Rome\n").exit_code == 0
    assert running() == (["Rome"], 0)
    wait_for(project.folder.mark("heard").exists)

    (tmp_path / "files" / name).write_text("label,term\nLOCK,Paris\n")
    assert running() == (["Rome"], 1)
    assert project.client.backends.where(project=project.id)[0]["state"] == "CO"
    monkeypatch.setattr(doctor, "_REFRESH_SECONDS", 0)
    findings = doctor.examine(project.environment, project.id, silent)
    finding = next(finding for finding in findings if "terms" in finding.check)
    assert not finding.ok and f"{name}, line 2" in finding.message
