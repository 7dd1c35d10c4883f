"""The schemas of the files in a project's folder. Format 2 is written; `migration` reads format 1."""

from typing import Any, ClassVar

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

from winnow.backend.state.attempts import Attempt, Prospect, Refusal
from winnow.core.storage import Stored


class Record(Stored):
    FORMAT = 2
    FILE: ClassVar[str]


class Registration(Record):
    """The project is served while this exists."""

    FILE = "settings.json"
    settings: dict[str, Any] | None = None
    serves_all: bool = False  # unless the setting control says otherwise; the first release served one control


class Request(Record):
    """The last Start Training. A file, not a job: requests merge, and outlive a restart or a flushed Redis."""

    FILE = "request.json"
    request: str | None = None


class Link(Record):
    FILE = "link.json"
    source: int | None = None  # the project whose phrases this one holds


class Recipe(BaseModel):
    """What a model was made under. It is stored in the model's own file, so that the two cannot part."""

    class Problem(BaseModel):
        kind: str
        labels: list[str]
        multiple: bool

    class Part(BaseModel):
        problem: "Recipe.Problem"
        pretrained: str | None = None  # its name on the hub, or in files/
        weights: str | None = None  # its fingerprint

    problem: Problem
    settings: dict[str, Any]
    pretrained: str | None = None
    weights: str | None = None
    others: list[Part] = []  # the same for the controls after the first

    @property
    def parts(self) -> list[Part]:
        return [Recipe.Part(problem=self.problem, pretrained=self.pretrained, weights=self.weights), *self.others]


class PastRound(BaseModel):
    round: int
    started: float
    seconds: float
    labels: int
    trained: bool
    suggestions: bool
    scored: int
    evaluated: int
    score: float | None = None
    interval: list[float] | None = None
    chrf: float | None = None
    accuracy: float | None = None
    accuracy_interval: list[float] | None = None
    estimate: float | None = None  # of `score`, while the evaluation tasks are too few
    estimate_range: list[float] | None = None
    others: dict[str, "PastRound"] = {}  # by name: the same for the controls after the first

    @property
    def of_each(self) -> list["PastRound"]:
        return [self, *self.others.values()]

    @model_serializer(mode="wrap")
    def _as_given(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if key in self.model_fields_set}


IN_FLIGHT = 10  # tasks that may be opened between reading the queue and acting on it


class Queue(BaseModel):
    """What has been published. `lineup` has the rows."""

    version: str | None = None  # the one that annotators are served from
    reasons: dict[int, str] = {}  # why each task of `version` is there
    early: list[int] = []  # tasks that may have been locked before Winnow came
    kept_first: int = 0  # tasks at the head of `version` that are there because they may be open
    refill_at: int = 0  # tasks that are left of the plan
    exhausted_at: list[int] | None = None  # the pool's extent when it had no more to give
    sampling_refused: bool = False  # a later Label Studio may keep the mode to its Enterprise edition
    attempt: str | None = None  # how labelling the rest stood when `version` was planned
    stuck_since: float | None = None  # of a deletion that Label Studio does not get to
    has_leftovers: bool = False  # whether the last clean-up did not get through


class Draw(BaseModel):
    """What the evaluation tasks stand for."""

    newest: int  # the highest task at the last draw
    covered: int  # how many they were drawn from
    most: int  # the setting evaluation_size
    early: list[int] = []  # those that were annotated before it


class Entry(BaseModel):
    """Winnow among a project's backends."""

    id: int
    url: str


class Manifest(Record):
    """What cannot be found out again. So it is kept twice."""

    FILE = "manifest.json"
    COPY: ClassVar[str] = "manifest.copy.json"

    created_at: str | None = None  # tells this project from an earlier one with its number
    label_config: str | None = None  # for exporting without Label Studio
    earlier: dict[str, str | None] | None = None  # the project's settings before Winnow changed them
    backend: Entry | None = None
    served: str | None = None  # a digest of the control and the settings at the last round
    request: str | None = None  # the last Start Training that was answered
    learned: dict[int, str] = {}  # a digest of each task's annotation at the last round
    old_digests: bool = False  # whether those two are still format 1's
    given: str | None = None  # a digest of the names, descriptions and terms at the last round
    imported: str | None = None  # and one of the imported predictions
    evaluation: list[int] = []
    draw: Draw | None = None
    copies: list[tuple[int, int, int]] = []  # the task, the annotation and the prediction of each bulk copy
    history: list[PastRound] = []
    reading: bool = False  # whether some of the pool, or of its files, has not been read
    encoding: bool = False  # whether some of the pool waits for the encoder
    tab_made: bool = False  # once only: people may delete it
    phrase_project: int | None = None
    phrase_tagger: str | None = None  # the span control that its phrases are for; None if they are for classes
    phrases_follow: bool = False  # whether waves follow by themselves, for as long as phrases are the better step
    phrases_exhausted_at: list[int] | None = None  # the pool's extent when it had no more phrases to give
    published: int = 0  # the last version's number; never reused, since a deletion by name may still be on its way
    queue: Queue = Queue()
    attempts: list[Attempt] = []
    refusal: Refusal | None = None  # since the last of them

    @property
    def blind(self) -> set[int]:
        """The tasks on which nothing may be suggested."""
        return {*self.evaluation, *(task for last in self.attempts[-1:] if not last.void for task in last.audit)}

    @property
    def rounds(self) -> int:
        return self.history[-1].round if self.history else 0


class Pace(Record):
    FILE = "pace.json"
    checked_at: float = 0  # when Winnow last looked for itself among the project's backends
    failed: list[str | None] = []  # the step that rests, and what it failed under
    retry_at: float = 0


class Fate(BaseModel):
    """Of one control's suggestions."""

    accepted: int = 0
    changed: int = 0
    recent: list[bool] = []  # whether each of the last was accepted


class Offers(Record, Fate):
    """What annotators were offered, and what they made of it."""

    FILE = "offers.json"
    alike: dict[int, list[int]] = {}
    seen: list[int] = []  # the labelled tasks that have been counted
    newest: int = 0  # the highest task at the last publishing; later ones may be imported with their annotations
    others: dict[str, Fate] = {}  # by name: of the controls after the first
    outside: list[bool] = []  # whether each of the last annotations was outside the queue

    def fate(self, place: int, name: str) -> Fate:
        return self.others.setdefault(name, Fate()) if place else self


class Advice(BaseModel):
    stop: bool
    reason: str
    headline: str = ""


class Findings(Record):
    """What rounds have found out about the model and the annotations. Answers are in their kind's plain form."""

    FILE = "insights.json"
    recipe: str | None = None  # a digest of what shapes the model
    kind: str | None = None
    checkpoints: list[tuple[int, dict[int, list[Any]]]] = []  # a number of labels, and that model's answers
    advice: Advice | None = None
    disputes: list[tuple[int, str, list[Any], float]] = []  # the task, its annotation's digest, an answer, a strength
    disputed_at: int = 0  # labels
    outcomes: list[tuple[float, bool]] = []  # the last models' confidence on new labels, and whether they were wrong
    prospect: Prospect | None = None
    unseen: dict[int, list[Any]] = {}  # for labelled tasks: the answer of a model that had not learned from them
    tabbed: list[int] | None = None  # the tasks in the tab of disputes; None before there was one
    others: dict[str, "Findings"] = {}  # by name: the controls after the first. Outcomes, prospect and tab are shared.
