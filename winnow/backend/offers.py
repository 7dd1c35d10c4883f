"""What annotators were offered, and what they made of it. The file may be lost: the counts then start again."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from winnow import storage
from winnow.backend.state import ProjectFolder
from winnow.core import Answer, Example, Pick, to_plain
from winnow.text import digest

_RECENT = 100
_WATCHED, _OUTSIDE = 20, 16  # of so many annotations, so many outside the queue mean that it is not in use
_REMEMBERED = 2000  # tasks that were queued and are not annotated
_ALIKE = 3  # look-alikes that status shows for a task


@dataclass
class Offers:
    suggested: dict[str, list[str]] = field(default_factory=dict)  # digests of each queued task's last suggestions
    texts: dict[str, str] = field(default_factory=dict)  # digests of the live queue's texts
    alike: dict[str, list[int]] = field(default_factory=dict)
    seen: list[int] = field(default_factory=list)  # the labelled tasks that have been counted
    newest: int = 0  # the highest task at the last publishing; later ones may be imported with their annotations
    accepted: int = 0
    changed: int = 0
    recent: list[bool] = field(default_factory=list)  # whether each of the last suggestions was accepted
    outside: list[bool] = field(default_factory=list)  # whether each of the last annotations was outside the queue
    sampling_refused: bool = False

    @classmethod
    def read(cls, folder: ProjectFolder) -> Offers:
        return cls(**storage.read_disposable(folder.path / "offers.json"))

    def save(self, folder: ProjectFolder) -> None:
        storage.write_json(folder.path / "offers.json", vars(self))

    @property
    def queue_is_bypassed(self) -> bool:
        return self.sampling_refused or sum(self.outside) >= _OUTSIDE

    def publish(
        self, picks: Sequence[Pick], texts: Mapping[int, str], answers: Mapping[int, Answer], newest: int
    ) -> None:
        for pick in picks:
            earlier = self.suggested.pop(str(pick.id), [])
            self.suggested[str(pick.id)] = list(dict.fromkeys([*earlier, _digest(answers.get(pick.id, ()))]))[-4:]
        self.suggested = dict(list(self.suggested.items())[-_REMEMBERED:])
        self.texts = {str(task): _digest(text) for task, text in texts.items()}
        self.alike = {str(pick.id): list(pick.alike[:_ALIKE]) or self.alike.get(str(pick.id), []) for pick in picks}
        self.newest = newest

    def is_outdated(self, texts: Mapping[int, str]) -> bool:
        """Whether a queued text has been edited, so that its suggestion belongs to another."""
        return any(self.texts.get(str(task)) not in (None, _digest(text)) for task, text in texts.items())

    def count(self, labelled: Sequence[Example], queue_has_tasks: bool, verdict: Callable[[int], bool | None]) -> None:
        """Take in the annotations that are new.

        `verdict` tells whether a task's is the prediction that it names, and raises LookupError if it names none.
        """
        seen = set(self.seen)
        for example in (example for example in labelled if example.id not in seen):
            offered = self.suggested.get(str(example.id))
            if (accepted := _was_accepted(example, offered or [], verdict)) is not None:
                self.accepted, self.changed = self.accepted + accepted, self.changed + (not accepted)
                self.recent = [*self.recent, accepted][-_RECENT:]
            if example.id <= self.newest and queue_has_tasks:
                self.outside = [*self.outside, offered is None][-_WATCHED:]
            self.suggested.pop(str(example.id), None)
            self.seen.append(example.id)
        self.seen = [example.id for example in labelled]

    def acceptance(self) -> dict[str, int]:
        return {
            "suggested": self.accepted + self.changed,
            "accepted": self.accepted,
            "recently_suggested": len(self.recent),
            "recently_accepted": sum(self.recent),
        }


def _was_accepted(example: Example, offered: Sequence[str], verdict: Callable[[int], bool | None]) -> bool | None:
    """None if no suggestion was shown, or if it cannot be known which."""
    if set(offered) <= {_digest(())}:
        return None
    try:
        return verdict(example.id)
    except LookupError:  # as after a draft was reopened
        return _digest(example.answer or ()) == offered[0] if len(offered) == 1 else None


def _digest(content: Answer | str) -> str:
    return digest(content if isinstance(content, str) else repr(to_plain(content))).hex()[:10]
