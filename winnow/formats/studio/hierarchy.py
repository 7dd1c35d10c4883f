"""Labels that are paths: those of a Taxonomy, and of Choices with allowNested."""

from collections.abc import Collection, Iterable, Sequence

PATH_SEPARATOR = " > "  # between the steps, in the name of a label
_IN_A_STEP = " >\u00a0"  # looks the same, for a step such as "age > 65"


def joined(steps: Iterable[object]) -> str:
    return PATH_SEPARATOR.join(str(step).replace(PATH_SEPARATOR, _IN_A_STEP) for step in steps)


def steps_of(label: str) -> list[str]:
    return [step.replace(_IN_A_STEP, PATH_SEPARATOR) for step in label.split(PATH_SEPARATOR)]


def lineage(label: str) -> list[str]:
    """From the top down to the label itself."""
    steps = label.split(PATH_SEPARATOR)
    return [PATH_SEPARATOR.join(steps[:depth]) for depth in range(1, len(steps) + 1)]


def meant(ticked: Sequence[str], multiple: bool) -> list[str]:
    """In nested Choices, a parent is ticked just when all of its children are. So the leaves say it all.

    Where one choice is allowed, several leaves come only from ticking their parent, which is then the answer.
    """
    leaves = _leaves(ticked)
    if multiple or len(leaves) < 2:
        return leaves
    shared = set(ticked).intersection(*map(lineage, leaves))
    return [max(shared, key=len)] if shared else leaves


def ticks(answer: Collection[str], offered: Sequence[str]) -> list[str]:
    """The other way: all that the editor shows as ticked."""
    ticked, open_ = dict[str, None](), set[str]()
    for path in map(lineage, _leaves([*offered, *answer])):
        if any(label in answer for label in path):
            ticked |= dict.fromkeys(path)
        else:
            open_.update(path)
    return [label for label in ticked if label not in open_]


def _leaves(labels: Sequence[str]) -> list[str]:
    parents = {parent for label in labels for parent in lineage(label)[:-1]}
    return [label for label in dict.fromkeys(labels) if label not in parents]
