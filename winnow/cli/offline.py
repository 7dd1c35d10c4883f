"""The commands that work on files, without Label Studio."""

import json
import os
from pathlib import Path

import click

from winnow.cli.common import FILE, ProgressLine, echo, settings_option
from winnow.cli.reading import Reader
from winnow.core.storage import state_folder
from winnow.core.types import WinnowError
from winnow.formats.files.datasets import Dataset
from winnow.formats.files.knowledge import slow_patterns
from winnow.formats.files.resources import load_resources
from winnow.formats.studio.forms import Form
from winnow.formats.studio.tasks import together
from winnow.formats.studio.versions import NONE
from winnow.settings import Settings

_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
_config_option = click.option("--config", metavar="XML", help="A labeling config, or a file that holds one.")
_runs_option = click.option(
    "--merge-runs", is_flag=True, help="Where tags have no B- or I-, make one span of each run."
)


@click.command()
@click.argument("file", type=FILE)
@_config_option
@click.option("--top", default=200, type=click.IntRange(min=1), help="How many tasks to print.")
@_runs_option
@settings_option
def rank(file: Path, config: str | None, top: int, merge_runs: bool, settings: Settings) -> None:
    """Run one round on a Label Studio export or a text file.

    Prints the unlabelled tasks as JSON lines, first to label first.
    """
    from winnow.learning.learner import Learner, Lesson
    from winnow.learning.team import Team

    progress = ProgressLine()
    reader = Reader(config, settings, progress, merge_runs, needs_pool=True)
    form, each = reader.read(file)
    _name_the_others(form, progress)
    tasks = together(form, [own.tasks for own in each])
    if not tasks.pool:
        raise WinnowError(f"{file} has no unlabelled task to rank. {each[0].to_get_pool}")
    team = Team(form.problems, each[0].adapt(settings), load_resources(settings, _cache(), progress), whole_pool=True)
    knowledge = [reader.knowledge(form, [own]) for own in each]
    lessons = [Lesson(own.tasks.labelled, knowledge=known) for own, known in zip(each, knowledge, strict=True)]
    chosen, by_id = team.run_round(lessons, tasks.pool, top, form), {document.id: document for document in tasks.pool}
    documents = [by_id[pick.id] for pick in chosen.picks]
    suggestions = [[one.answer for one in own] for own in team.suggest(documents, knowledge)]
    for problem in (problem for known in knowledge for problem in slow_patterns(known)):
        progress.say(problem)
    basis = f"by a model of {len(tasks.labelled):,} labelled tasks" if team.trained else "for diversity"
    basis += " and of what is known of the labels" * (
        team.trained and any(map(Learner.knows_more, team.learners, lessons))
    )
    for place, learner in enumerate(team.learners):
        is_withheld = learner.trained and not learner.suggests and not any(own[place] for own in suggestions)
        whose = f" for {form.names[place]!r}" * (len(each) > 1)
        basis += f". Suggestions{whose} are withheld" * is_withheld
    progress.say(f"Ranked {len(documents):,} of {len(tasks.pool):,} tasks {basis}.")
    for document, answers in zip(documents, suggestions, strict=True):
        result = form.write(answers, document, each[0].data.get(document.id))
        click.echo(json.dumps({"id": document.id, "text": document.read_by(0).text, "result": result}))


@click.command()
@click.argument("train", type=FILE)
@click.option("--test", required=True, type=FILE, help="Labelled data to score on.")
@click.option("--methods", default="default,random", help="default, random, phrases, or STRATEGY+FILTER.")
@click.option("--seeds", default=3, type=click.IntRange(min=1), help="Runs of each method.")
@click.option(
    "--until", default=0.5, type=click.FloatRange(0, 1, min_open=True), help="The share of the pool to label."
)
@click.option(
    "--first",
    type=click.IntRange(1, 100_000),
    metavar="LABELS",
    help="Replay a project's first labels as Label Studio would serve them, in place of --until and --batch.",
)
@click.option("--batch", type=click.IntRange(min=1), help="Labels a round.  [default: 2% of the pool, later more]")
@click.option("--budget", default=400, type=click.IntRange(min=1), help="Phrases that the method phrases asks.")
@click.option("--column", type=int, help="The CoNLL column with the tags, counting from 1.  [default: the last]")
@_runs_option
@_config_option
@click.option("--json", "json_path", type=_OUTPUT, help="Write the curves here.")
@click.option("--plot", "plot_path", type=_OUTPUT, help="[default: beside the JSON, or winnow-simulation.png]")
@settings_option
def simulate(
    train: Path,
    test: Path,
    methods: str,
    seeds: int,
    until: float,
    first: int | None,
    batch: int | None,
    budget: int,
    column: int | None,
    merge_runs: bool,
    config: str | None,
    json_path: Path | None,
    plot_path: Path | None,
    settings: Settings,
) -> None:
    """Replay labelled data to see how many labels Winnow saves.

    Each finished round is kept: run the same command again to resume, or with a larger --until to go on.
    """
    from winnow.simulation import report
    from winnow.simulation.replay import Replay, method_settings
    from winnow.simulation.truth import Truth

    names = list(dict.fromkeys(name.strip().lower() for name in methods.split(",")))
    for name in names:
        method_settings(name, settings)
    given = click.get_current_context().get_parameter_source("until") is not click.core.ParameterSource.DEFAULT
    if first and (given or batch or "phrases" in names):
        raise WinnowError("--first runs the live rounds, so leave out --until, --batch and the method phrases.")
    plot_path = plot_path or (json_path.with_suffix(".png") if json_path else Path("winnow-simulation.png"))
    for path in filter(None, (json_path, plot_path)):
        if not os.access(path.parent, os.W_OK):
            raise WinnowError(f"Cannot write {path}. Choose a folder that exists.")
    if plot_path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise WinnowError(f"Cannot draw {plot_path}. End its name in .png, .svg or .pdf.")
    progress = ProgressLine()
    if not first and settings.prelabels is None:  # the question is then what Winnow's own model needs
        settings = settings.changed(prelabels=NONE)
    reader = Reader(config, settings, progress, merge_runs, column)
    form, pools = reader.read(train)
    _name_the_others(form, progress)
    truths, held_out = list[Truth](), reader.read(test, form.names)[1][: len(pools)]
    for pool, held in zip(pools, held_out, strict=True):
        _check_replayable(train, pool, test, held, f" in {pool.control.name!r}" * (len(pools) > 1))
        known = reader.knowledge(form, [pool, held])
        truths.append(Truth(pool.control.problem, pool.tasks.labelled, held.tasks.labelled, known, pool.control.name))
    replay = Replay(
        truths[0].problem,
        truths[0].pool,
        truths[0].test,
        pools[0].adapt(settings),
        load_resources(settings, _cache(), progress),
        state_folder() / "simulations",
        batch,
        budget,
        knowledge=truths[0].knowledge,
        others=truths[1:],
        form=form,
    )
    if any(own.imported.answers for own in held_out):
        progress.say(f"The scores use the predictions in {test} too. To leave them out: --set prelabels=none.")
    runs = range(settings.seed, settings.seed + seeds)
    study = replay.first_labels(names, runs, first) if first else replay.study(names, runs, until)
    for problem in (problem for truth in truths for problem in slow_patterns(truth.knowledge)):
        progress.say(problem)
    progress.say("Done.")
    if json_path:
        json_path.write_text(json.dumps(study.to_json(), indent=1) + "\n")
    studies = {f"{name}: " * bool(study.others): own for name, own in {form.names[0]: study, **study.others}.items()}
    report.plot({name + train.name: own for name, own in studies.items()}, plot_path)
    for name, own in studies.items():
        echo(*[name.rstrip()] * bool(name), *report.table(own).split("\n"), "")
    echo(f"Plot: {plot_path}")
    for name, own in studies.items():
        echo(*(name + line for line in (report.early_verdict(own) if first else [report.verdict(own)])))


def _check_replayable(train: Path, pool: Dataset, test: Path, held_out: Dataset, where: str) -> None:
    for path, dataset in ((train, pool), (test, held_out)):
        if not any(example.answer for example in dataset.tasks.labelled):
            raise WinnowError(
                f"{path} has no labels to replay{where}. Give a CoNLL file, a labelled table, or an export."
            )
    of_whole_texts = pool.control.kind.has_labels and not pool.control.kind.has_offsets
    if of_whole_texts and len({example.answer for example in pool.tasks.labelled}) < 2:
        raise WinnowError(f"Every text in {train} has the same class{where}. Give examples of at least two.")
    if pool.control.kind is not held_out.control.kind:
        raise WinnowError(f"{train} holds {pool.control.kind}{where}, but {test} {held_out.control.kind}.")
    if pool.control.labels and not set(pool.control.labels) & set(held_out.control.labels):
        raise WinnowError(
            f"{train} and {test} have no label in common{where}. Check --column, and that they belong together."
        )


def _name_the_others(form: Form, progress: ProgressLine) -> None:
    if form.remedy:
        progress.say(form.remedy)


def _cache() -> Path:
    return state_folder() / "features"


COMMANDS = [rank, simulate]
