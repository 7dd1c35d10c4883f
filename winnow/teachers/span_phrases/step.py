"""Whether a tagger gains more from phrases or from texts next. benchmarks/span-phrases.md has the measurements."""

from winnow.teachers.first_step import FEWEST_TASKS, Stage, Step

_FEWEST_WORDS = 5000
_ENOUGH_PHRASES, _ENOUGH_WORDS = 100, 2000  # of labelled texts


def tagging_step(stage: Stage) -> Step:
    if stage.left < FEWEST_TASKS and stage.left * stage.words_per_text < _FEWEST_WORDS:
        return Step("documents", f"Phrases pay where {_FEWEST_WORDS:,} words or more are left.")
    if sum(text == text.lower() for text in stage.texts) > len(stage.texts) / 2:
        return Step("documents", "Without capitals it is hard to tell where a phrase ends, and whole texts teach more.")
    if stage.answered >= _ENOUGH_PHRASES:
        return Step("documents", f"After {_ENOUGH_PHRASES} answers, whole texts teach more.")
    if stage.labelled * stage.words_per_text >= _ENOUGH_WORDS:
        return Step("documents", "Beside the texts that are labelled, phrases add little.")
    reason = "If your spans are names or terms, one answer labels every mention."
    return Step("phrases", reason, _ENOUGH_PHRASES - stage.answered)
