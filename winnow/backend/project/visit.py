"""What all the steps of a refresh, or of a command, work with."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from winnow.backend.environment import Environment
from winnow.backend.state.folder import ProjectFolder, State
from winnow.backend.studio.client import LabelStudio
from winnow.backend.studio.mirror import Mirror
from winnow.core.types import Progress, silent
from winnow.settings import Settings


class Visit:
    """To one project, whose lock is held. `project` is Label Studio's record of it."""

    def __init__(
        self,
        environment: Environment,
        client: LabelStudio,
        state: State,
        project: dict[str, Any],
        progress: Progress = silent,
    ) -> None:
        state.claim(project["created_at"])
        self.environment, self.client, self.project, self.progress = environment, client, project, progress
        self.state, self.manifest, self.folder, self.id = state, state.manifest, state.folder, state.folder.id
        self.mirror = Mirror(self.folder.path, self.id, client, progress)
        self.prelabelling: bool = project.get("show_collab_predictions", True)
        self.request = self.folder.training_request()  # read before the labels, so that a later one gets its own round

    @cached_property
    def settings(self) -> Settings:
        return self.folder.settings()


@contextmanager
def visiting(environment: Environment, number: int, progress: Progress = silent) -> Iterator[Visit]:
    """For a command, which waits until a running round has ended."""
    client = LabelStudio.of(environment)
    project = client.project(number)
    with ProjectFolder(environment.state, number).opened() as state:
        yield Visit(environment, client, state, project, progress)
