"""Who made the answers, and how far the model and their colleagues agree with each."""

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from winnow.backend.project.control_labels import ControlLabels
from winnow.backend.state.facts import Annotator, Names
from winnow.backend.studio.client import LabelStudio, LabelStudioError
from winnow.core.types import Answer, Label, Unusable
from winnow.formats.studio.authors import submitted_by_people
from winnow.formats.studio.results import read_result
from winnow.formats.studio.sources import Json

_NAMES_SECONDS = 3600  # people rarely change theirs
_CHANCE = 0.05  # that anybody stands out in a team whose members are all alike


def answers_by_person(labels: ControlLabels) -> dict[int, dict[int, Answer]]:
    """For each labelled task. The one whose answer is learned comes first."""
    return {label.id: _answers(label, labels) for label in labels.annotated.labelled}


def _answers(label: Label, labels: ControlLabels) -> dict[int, Answer]:
    learned, *others = submitted_by_people(labels.tasks[label.id])
    found, overruled = {_author(learned): label.answer}, labels.annotated.overruled.get(label.id, ())
    for annotation in others:
        with suppress(Unusable):
            answer = read_result(annotation.get("result") or [], label.text, labels.control, set())
            if answer in overruled or answer == label.answer:  # or it is from before this control was asked
                found.setdefault(_author(annotation), answer)
    return found


def _author(annotation: Json) -> int:
    """Whoever last made the answer. 0 if the account is gone."""
    return annotation.get("updated_by") or annotation.get("completed_by") or 0


def names_of(people: Collection[int], known: Names, client: LabelStudio) -> Names:
    if not people or (known.by_id.keys() >= set(people) and time.time() < known.read_at + _NAMES_SECONDS):
        return known
    found = known.by_id
    with suppress(LabelStudioError):  # no round should fail for want of a name
        accounts = client.accounts()
        plain = {a["id"]: f"{a['first_name']} {a['last_name']}".strip() or a["email"] for a in accounts}
        uses = Counter(plain.values())
        found = found | {a["id"]: plain[a["id"]] + f" ({a['email']})" * (uses[plain[a["id"]]] > 1) for a in accounts}
    unnamed = {person: f"Account {person}" if person else "A deleted account" for person in people}
    return Names(by_id={person: found.get(person, unnamed[person]) for person in people}, read_at=time.time())


def annotators(
    answers: Mapping[int, Mapping[int, Answer]],
    unseen: Mapping[int, Answer],
    disputed: Collection[int],
    names: Mapping[int, str],
    comparable: bool,
) -> list[Annotator]:
    """The most disputed first. Answers that people write are not `comparable`: two good ones differ."""
    found = {person: Annotator(id=person, name=name) for person, name in names.items()}
    judged = Counter[int]()
    for task, given in answers.items():
        if task in unseen or task in disputed:
            author = next(iter(given))
            judged[author] += 1
            found[author].disputed += task in disputed
        for person, answer in given.items():
            one = found[person]
            one.tasks += 1
            if comparable and task in unseen:
                one.with_model.count(answer == unseen[task])
            for colleague in given.keys() - {person} if comparable else ():
                one.with_colleagues.count(answer == given[colleague])
    team = [one for one in found.values() if one.tasks]
    disputes = _unusual([(one.disputed, judged[one.id]) for one in team])
    differences = _unusual([(one.with_model.compared - one.with_model.same, one.with_model.compared) for one in team])
    for one, *signs in zip(team, disputes, differences, strict=True):
        one.stands_out = any(signs)
    return sorted(team, key=lambda one: (not one.stands_out, -one.disputed, -one.tasks))


def _unusual(counts: Sequence[tuple[int, int]]) -> list[bool]:
    """Who has more cases among their tasks than the others, by Fisher's exact test. It is asked twice of each."""
    cases, tasks = sum(own for own, _ in counts), sum(among for _, among in counts)
    if len(counts) < 2 or not cases:
        return [False] * len(counts)
    from scipy.stats import hypergeom  # slow to import

    return [bool(hypergeom.sf(own - 1, tasks, cases, among) < _CHANCE / (2 * len(counts))) for own, among in counts]
