"""The commands that work on files, without Label Studio."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from winnow.cli.common import FILE, ProgressLine, echo, report_unlearned, settings_option
from winnow.core.knowledge import Knowledge
from winnow.core.storage import state_folder
from winnow.core.types import WinnowError
from winnow.formats.files.datasets import Dataset, read_dataset
from winnow.formats.files.decoding import read_text
from winnow.formats.files.knowledge import load_knowledge, slow_patterns
from winnow.formats.files.resources import load_resources
from winnow.formats.studio.config import served_control
from winnow.formats.studio.controls import Control
from winnow.formats.studio.results import write_result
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
    from winnow.learning.learner import Lesson
    from winnow.learning.team import Team

    progress = ProgressLine()
    dataset = _read(file, _control(config, settings), settings, None, progress, merge_runs, needs_pool=True)
    tasks, control = dataset.tasks, dataset.control
    if not tasks.pool:
        raise WinnowError(f"{file} has no unlabelled task to rank. {dataset.to_get_pool}")
    team = Team(
        [control.problem], dataset.adapt(settings), load_resources(settings, _cache(), progress), whole_pool=True
    )
    lesson = Lesson(tasks.labelled, knowledge=_knowledge([dataset], settings))
    chosen, learner = team.run_round([lesson], tasks.pool, top), team.lead
    text_of = {example.id: example.text for example in tasks.pool}
    texts = [text_of[pick.id] for pick in chosen.picks]
    suggestions = learner.suggest(texts, lesson.knowledge)
    for problem in slow_patterns(lesson.knowledge):
        progress.say(problem)
    basis = f"by a model of {len(tasks.labelled):,} labelled tasks" if learner.trained else "for diversity"
    basis += " and of what is known of the labels" * (learner.trained and learner.knows_more(lesson))
    withheld = " Suggestions are withheld." * (
        learner.trained and not any(one.answer for one in suggestions) and not learner.suggests
    )
    progress.say(f"Ranked {len(texts):,} of {len(tasks.pool):,} tasks {basis}.{withheld}")
    for pick, text, suggestion in zip(chosen.picks, texts, suggestions, strict=True):
        result = write_result(suggestion.answer, text, control, dataset.data.get(pick.id))
        click.echo(json.dumps({"id": pick.id, "text": text, "result": result}))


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
    progress, control = ProgressLine(), _control(config, settings)
    if not first and settings.prelabels is None:  # the question is then what Winnow's own model needs
        settings = settings.changed(prelabels=NONE)
    pool, held_out = (_read(path, control, settings, column, progress, merge_runs) for path in (train, test))
    for path, dataset in ((train, pool), (test, held_out)):
        if not any(example.answer for example in dataset.tasks.labelled):
            raise WinnowError(f"{path} has no labels to replay. Give a CoNLL file, a labelled table, or an export.")
    of_whole_texts = pool.control.kind.has_labels and not pool.control.kind.has_offsets
    if of_whole_texts and len({example.answer for example in pool.tasks.labelled}) < 2:
        raise WinnowError(f"Every text in {train} has the same class. Give examples of at least two.")
    if pool.control.kind is not held_out.control.kind:
        raise WinnowError(f"{train} holds {pool.control.kind}, but {test} {held_out.control.kind}.")
    if pool.control.labels and not set(pool.control.labels) & set(held_out.control.labels):
        raise WinnowError(f"{train} and {test} have no label in common. Check --column, and that they belong together.")
    replay = Replay(
        pool.control.problem,
        pool.tasks.labelled,
        held_out.tasks.labelled,
        pool.adapt(settings),
        load_resources(settings, _cache(), progress),
        state_folder() / "simulations",
        batch,
        budget,
        knowledge=_knowledge([pool, held_out], settings),
    )
    if held_out.imported.answers:
        progress.say(f"The scores use the predictions in {test} too. To leave them out: --set prelabels=none.")
    runs = range(settings.seed, settings.seed + seeds)
    study = replay.first_labels(names, runs, first) if first else replay.study(names, runs, until)
    for problem in slow_patterns(replay.knowledge):
        progress.say(problem)
    progress.say("Done.")
    if json_path:
        json_path.write_text(json.dumps(study.to_json(), indent=1) + "\n")
    report.plot({train.name: study}, plot_path)
    echo(
        *report.table(study).split("\n"),
        "",
        f"Plot: {plot_path}",
        *(report.early_verdict(study) if first else [report.verdict(study)]),
    )


def _control(config: str | None, settings: Settings) -> Control | None:
    if config is None:
        return None
    return served_control(config if config.lstrip().startswith("<") else read_text(Path(config)), settings)


def _read(
    path: Path,
    control: Control | None,
    settings: Settings,
    column: int | None,
    progress: ProgressLine,
    merge_runs: bool,
    needs_pool: bool = False,
) -> Dataset:
    dataset = read_dataset(
        path,
        control,
        settings.control,
        column,
        settings.translates,
        prelabels=settings.prelabels,
        merge_runs=merge_runs,
        needs_pool=needs_pool,
    )
    dataset = dataset.by_people()
    tasks, found = dataset.tasks, dataset.control
    asked = f"{found.kind} in {found.name!r} and " * bool(control or found.labels or not found.kind.has_labels)
    progress.say(
        f"{path}: {len(tasks.labelled):,} labelled and {len(tasks.pool):,} unlabelled tasks, with "
        f"{asked}the text in {found.source.field.strip()!r}."
    )
    for line in [*report_unlearned(tasks.notes), *dataset.imported.notes, *dataset.remarks]:
        progress.say(f"{path}: {line}")
    return dataset


def _knowledge(datasets: Sequence[Dataset], settings: Settings) -> Knowledge:
    imported = {text: answer for dataset in datasets for text, answer in dataset.imported.answers.items()}
    return replace(load_knowledge(datasets[0].control, datasets[0].adapt(settings)), imported=imported)


def _cache() -> Path:
    return state_folder() / "features"


COMMANDS = [rank, simulate]
