"""The schemas of what is stored for status alone. Nothing that Winnow does depends on them."""

from typing import Any, Literal

from pydantic import BaseModel, model_validator

from winnow.backend.state.records import Advice, Record
from winnow.core.metrics import Tally
from winnow.quality.confusions import Sort


class Event(BaseModel):
    at: float
    message: str


class Excerpt(BaseModel):
    task: int
    text: str


class Upcoming(Excerpt):
    reason: str | None
    alike: list[Excerpt]


class Disputed(Excerpt):
    annotated: str
    predicted: str
    strength: float
    annotator: str | None = None


class LabelQuality(BaseModel):
    annotated: int
    predicted: int
    right: int
    precision: float | None  # from 0 to 100
    recall: float | None


class Confusion(BaseModel):
    sort: Sort
    annotated: str | None
    predicted: str | None
    count: int
    tasks: list[int]  # the newest few


class Breakdown(BaseModel):
    """A model's answers on tasks that it had not learned from."""

    evaluation_tasks: int
    other_tasks: int  # mostly from the queue, and so harder than the pool
    labels: dict[str, LabelQuality]
    confusions: list[Confusion]


class Agreement(BaseModel):
    """Of whole answers."""

    compared: int = 0
    same: int = 0

    def count(self, same: bool) -> None:
        self.compared, self.same = self.compared + 1, self.same + same


class Annotator(BaseModel):
    id: int
    name: str
    tasks: int = 0
    disputed: int = 0
    with_model: Agreement = Agreement()
    with_colleagues: Agreement = Agreement()
    stands_out: bool = False  # the model differs from them more often than chance explains


class Names(BaseModel):
    by_id: dict[int, str] = {}
    read_at: float = 0


class Effort(BaseModel):
    touched: int = 0  # tasks that a person has annotated or skipped
    overlap: int = 1  # annotations that the project wants for each task
    lacking: int = 0  # those that half-done tasks still need
    timed: int = 0
    seconds_spent: float | None = None
    seconds_per_task: float | None = None


class Work(BaseModel):
    """People's. There are no hours until a few annotations have been made in the browser."""

    timed: int  # annotations
    seconds_per_task: float | None
    hours_spent: float | None
    annotations_per_task: int
    annotations_lacking: int  # on tasks that have some, and so are not among those left
    tasks_left: int
    hours_left: float | None
    tasks_left_with_winnow: int | None  # None if Winnow has no share in view
    hours_left_with_winnow: float | None


class Contradiction(BaseModel):
    class Said(BaseModel):
        task: int
        annotated: str

    text: str
    answers: list[Said]


class PhraseCounts(BaseModel):
    project: int | None
    asked: int
    answered: int
    ticked: int


class PhraseAdvice(BaseModel):
    """Whether to answer phrases now, or to label tasks."""

    now: bool
    message: str


class Acceptance(BaseModel):
    suggested: int = 0
    accepted: int = 0
    recently_suggested: int = 0
    recently_accepted: int = 0


class BlindCheck(BaseModel):
    """Imported predictions against the labelled evaluation tasks that have one."""

    tasks: int
    right: int  # tasks whose whole answer is the same
    spans: Tally | None = None
    score: float | None = None  # for answers that people write, in the project's metric


class ImportedPredictions(BaseModel):
    versions: dict[str, int]  # on how many tasks each is used
    tasks: int
    passed_over: dict[str, int]  # predictions, by reason
    blind: BlindCheck | None = None


class RejectedTerm(BaseModel):
    term: str
    label: str
    rejected: int
    accepted: int


class Autolabel(BaseModel):
    """The last attempt at labelling the rest."""

    state: Literal["auditing", "ready", "refused", "applied"]
    tasks: int  # in the offer; 0 until it is ready
    error_bound: float | None  # None for annotations that no audit covers any longer
    message: str  # how things stand, and what to do next
    audit_size: int = 0
    audited: int = 0
    audit_wrong: int | None = None  # told once the audit is over
    waiting: list[int] = []  # the first audit tasks that have no answer
    expected_tasks: int = 0
    written: int = 0  # Winnow's annotations in the project, from all attempts
    classes: dict[str, int] = {}  # the offer's tasks with each label
    unchecked_classes: list[str] = []  # those of which the audit has seen too few to say anything


class Handover(BaseModel):
    """Whether to run `winnow autolabel` now."""

    now: bool
    message: str
    expected_tasks: int
    audit_size: int


class ControlFacts(BaseModel):
    control: str | None = None
    metric: str | None = None
    labelled: int = 0
    label_counts: dict[str, int] = {}
    tick_counts: dict[str, int] = {}
    not_learned: dict[str, list[int]] = {}
    advice: Advice | None = None
    acceptance: Acceptance = Acceptance()
    disputed: list[Disputed] = []
    disputed_count: int = 0
    annotators: list[Annotator] = []
    breakdown: Breakdown | None = None
    contradictions: list[Contradiction] = []
    contradiction_count: int = 0
    imported: ImportedPredictions | None = None
    rejected_terms: list[RejectedTerm] = []


class Facts(ControlFacts):
    """Those that `winnow status --json` prints under the same keys. Of the controls, they describe the first."""

    title: str | None = None
    prelabelling: bool = True
    suggestions_setting: str = "auto"
    tasks: int = 0
    skipped: int = 0
    finished: bool = False
    labels_until_round: int | None = None
    phrases: PhraseCounts | None = None
    phrase_advice: PhraseAdvice | None = None
    next: list[Upcoming] = []
    autolabel: Autolabel | None = None
    autolabel_advice: Handover | None = None


class Summary(Facts):
    """What a refresh has worked out from the tasks, which are too many to go through for each look at status."""

    others: list[ControlFacts] = []  # the controls after the first
    omissions: list[str] = []  # sentences on what is not served
    waiting: list[int] = []
    without_text: dict[str, list[int]] = {}
    stand_in: bool = False
    bypassed: bool = False
    evaluation_size: int | None = None
    knowledge_problems: list[str] = []
    reading_predictions: bool = False
    imported_from: str | None = None  # a digest of the predictions that `imported` counts
    names: Names = Names()
    effort: Effort | None = None


class Status(Record):
    FILE = "status.json"
    summary: Summary = Summary()
    activity: str | None = None
    error: str | None = None
    last_error: Event | None = None
    events: list[Event] = []
    refreshed_at: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _nested(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Format 1 had the summary's keys beside the others."""
        return {"summary": content} | content


class Service(Record):
    """What keeps the server from starting any project's jobs, and what last did. It lies beside projects/."""

    FILE = "service.json"
    problem: str | None = None
    last_error: Event | None = None
