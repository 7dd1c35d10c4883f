"""Which of a project's controls are served."""

from winnow.backend.state.folder import ProjectFolder
from winnow.formats.studio.forms import Form, served_form
from winnow.settings import Settings


def project_form(folder: ProjectFolder, config: str, settings: Settings | None = None) -> Form:
    """Under the stored settings, unless others are given."""
    return served_form(config, settings or folder.settings(), folder.serves_all)
