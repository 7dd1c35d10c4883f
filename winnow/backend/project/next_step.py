"""Whether a project gains more from phrases or from its own tasks next, and how to say so."""

from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import Visit
from winnow.backend.state.facts import PhraseAdvice
from winnow.teachers.first_step import FEWEST_TASKS, Stage, Step

_SAMPLED_TEXTS = 50
_BEGUN = 10  # labelled tasks, after which nobody needs telling to label tasks


def next_step(visit: Visit, labels: ProjectLabels) -> Step | None:
    """None if phrases cannot teach the project, or it has no text to go by."""
    own, tasks = labels.phrased, labels.mirror.first_untouched(FEWEST_TASKS)
    sample = tasks[:: len(tasks) // _SAMPLED_TEXTS or 1] if labels.form.phrased else []
    if not (texts := [*filter(None, own.texts(sample).values())]):
        return None
    if visit.manifest.phrases_exhausted_at == labels.mirror.extent() and not labels.phrases.waiting:
        return Step("documents", "The texts hold no more phrases that are worth asking.")
    stage = Stage(texts, len(tasks), labels.phrases.done, len(own.annotated.labelled))
    return own.control.kind.next_step(own.control.problem, stage)


def phrase_advice(visit: Visit, labels: ProjectLabels) -> PhraseAdvice | None:
    """None once people have made their choice and it needs no changing."""
    phrases, labelled = labels.phrases, len(labels.annotated.labelled)
    if labelled >= _BEGUN and not phrases.asked:
        return None
    if len(labels.each) > 1 and not phrases.asked:  # the other controls need the texts read anyway
        return None
    if not (step := next_step(visit, labels)):
        return None
    command = f"run `winnow phrases {visit.id}`"
    if step.what == "documents":
        if labelled >= _BEGUN:
            return None
        action = "Change over from the phrases to the tasks" if phrases.done else "Start with the tasks"
    elif not phrases.asked:
        action = f"Start with phrases: {command}"
    else:
        action = f"Answer about {step.phrases_left:,} more phrases" + f": {command}" * (not phrases.waiting)
    return PhraseAdvice(now=step.what == "phrases", message=f"{action}. {step.reason}")
