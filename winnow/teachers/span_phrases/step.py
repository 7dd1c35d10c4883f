"""Whether a tagger gains more from phrases or from texts next. benchmarks/span-phrases.md has the measurements."""

from winnow.teachers.first_step import Step

_ENOUGH_PHRASES, _ENOUGH_TEXTS = 100, 50


def tagging_step(answered: int, labelled: int) -> Step:
    if answered >= _ENOUGH_PHRASES:
        return Step("documents", f"After {_ENOUGH_PHRASES} answers, whole texts teach more.")
    if labelled >= _ENOUGH_TEXTS:
        return Step("documents", f"Beside {labelled:,} labelled texts, phrases add little.")
    return Step("phrases", "If your spans are names, one answer labels every mention.", _ENOUGH_PHRASES - answered)
