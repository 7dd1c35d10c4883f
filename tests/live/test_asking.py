"""What `winnow phrases` says to a project that cannot have any."""

from tests.samples import CLASSIFIED
from winnow.backend.state.folder import ProjectFolder
from winnow.demo.projects import TOPICS
from winnow.formats.studio.config import write_config
from winnow.settings import Settings

TRANSLATION = '<View><Text name="text" value="$text"/><TextArea name="target" toName="text"/></View>'
CHOICES = '<Choices name="mood" toName="text"><Choice value="a"/><Choice value="b"/></Choices></View>'


def test_the_advice_fits_the_project(new_project, label_studio, winnow, tmp_path):
    def phrases(number, state=tmp_path):
        variables = {"LABEL_STUDIO_URL": label_studio.url, "LABEL_STUDIO_API_KEY": label_studio.token}
        return winnow("phrases", number, "--budget", 3, WINNOW_STATE_DIR=str(state), **variables)

    alone = phrases(new_project(0, config=TRANSLATION).id).stderr
    assert "is for translation. Label its tasks" in alone and "control" not in alone
    beside = new_project(0, config=TRANSLATION.replace("</View>", CHOICES))
    ProjectFolder(tmp_path, beside.id).register(Settings(control="target", languages="en-de"))
    assert '{"control": "mood"}' in phrases(beside.id).stderr

    source = new_project(0, config=write_config(TOPICS))
    source.add([example.text for example in CLASSIFIED[::8]])
    assert phrases(source.id).exit_code == 0
    linked, advice = source.folder.manifest().phrase_project, f"`winnow phrases {source.id} --budget 3`"
    assert advice in phrases(linked, tmp_path / "other").stderr
    label_studio.patch(f"/api/projects/{linked}/", {"description": "Tick these."})
    assert advice in phrases(linked).stderr
