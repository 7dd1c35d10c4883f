"""The commands that work with a running Label Studio."""

from pathlib import Path

import click

from winnow.backend.environment import Environment, is_loopback
from winnow.backend.studio.client import data_page
from winnow.cli.common import FILE, ProgressLine, echo, prepare_service, project_argument, settings_option
from winnow.core.types import WinnowError
from winnow.settings import Settings

_PORT = click.IntRange(1, 65535)


@click.command()
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", default=9090, type=_PORT, help="The port to listen on.")
@click.option("--allow-no-auth", is_flag=True, help="Listen beyond this machine without a password.")
def serve(host: str, port: int, allow_no_auth: bool) -> None:
    """Run the backend that Label Studio connects to."""
    prepare_service()
    from winnow.backend.http import server

    environment = Environment.read()
    if not (is_loopback(host) or environment.login or allow_no_auth):
        raise WinnowError(
            f"Others could reach {host}. Set BASIC_AUTH_USER and BASIC_AUTH_PASS, or pass --allow-no-auth."
        )
    server.check_token(environment)
    answer_requests = server.listen(environment, host, port)
    rounds = "on `winnow worker`" if environment.redis_url else "in this process"
    echo(f"Winnow listens on http://{host}:{port} for {environment.url}. Rounds run {rounds}.", err=True)
    echo(f"Its status page is http://{host}:{port}/status", err=True)
    answer_requests()


@click.command()
def worker() -> None:
    """Run rounds from the Redis queue in REDIS_URL."""
    prepare_service()
    from winnow.backend.jobs.worker import work

    work(Environment.read())


@click.command()
@project_argument
@click.option("--backend-url", required=True, metavar="URL", help="Winnow's address, as Label Studio reaches it.")
@settings_option
def connect(project: int, backend_url: str, settings: Settings) -> None:
    """Connect a project to a running `winnow serve`."""
    from winnow.backend.queue import connection

    environment = Environment.read()
    form, omissions = connection.connect(environment, project, backend_url, settings)
    fields = dict.fromkeys(repr(control.source.field) for control in form.controls)
    echo(f"Connected. Winnow serves {form.called} on the field {' and '.join(fields)}.", *omissions)
    echo(f"Open {data_page(environment.browser_url, project)} and click Label All Tasks.")
    echo(f"`winnow status {project}` shows when the first order is live.")


@click.command()
@project_argument
def disconnect(project: int) -> None:
    """Remove what Winnow added to a project, and restore its settings. Annotations stay."""
    from winnow.backend.queue import connection

    held = connection.disconnect(Environment.read(), project)
    echo(f"Project {project} is disconnected, and its earlier settings are back.")
    if held:
        echo(
            f"{held} hidden prediction(s) stay, because a Submit would fail without them if their task is open. "
            "When nobody is labelling, run this command again to remove them."
        )


@click.command()
@project_argument
@click.option("--budget", type=click.IntRange(1, 10_000), help="Add just this many phrases, all at once.")
def phrases(project: int, budget: int | None) -> None:
    """Create a linked project of phrases to answer, for a project of classes or spans.

    They come in waves, each chosen by the answers so far, until labelling tasks is the better step.
    """
    from winnow.backend.commands.asking import ask_phrases

    environment, progress = Environment.read(), ProgressLine()
    asked = ask_phrases(environment, project, budget, progress)
    progress.say("Done.")
    shortfall = " The texts hold no more that are worth asking." if asked.added < asked.wanted else ""
    echo(f"Added {asked.added} phrases to project {asked.project}.{shortfall}")
    echo(f"Open {data_page(environment.browser_url, asked.project)} and click Label All Tasks.")
    if asked.step and asked.step.what == "documents":
        echo(f"Labelling project {project}'s own tasks is the better step now. {asked.step.reason}")
    elif asked.step and budget is None and asked.connected:
        echo(f"More follow as these are answered, about {asked.step.phrases_left:,} in all.")
    if not asked.connected:
        echo(f"For the answers to train a model, connect the source: winnow connect {project} --backend-url URL")


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--labels", default="PER,ORG,LOC", help="The labels to offer for a FILE that has none.")
@click.option("--label-studio-port", type=_PORT, help="Label Studio's port.  [default: 8080, or any free one]")
@click.option("--port", type=_PORT, help="Winnow's port.  [default: 9090, or any free one]")
@settings_option
def demo(file: Path | None, labels: str, label_studio_port: int | None, port: int | None, settings: Settings) -> None:
    """Start Label Studio and Winnow with a project ready to label.

    FILE may be a CoNLL or text file. Without one, the project holds Winnow's own sample texts.
    """
    prepare_service()
    from winnow.demo import projects, session

    names = tuple(dict.fromkeys(label.strip() for label in labels.split(",") if label.strip()))
    offered = [projects.from_file(file, names, settings)] if file else projects.samples(settings)
    session.run(offered, label_studio_port, port, echo)


COMMANDS = [serve, worker, connect, disconnect, phrases, demo]
