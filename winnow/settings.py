"""A project's settings: Label Studio's "extra parameters", or `--set key=value`."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic_core import PydanticCustomError

from winnow.core import locales
from winnow.core.text import Split
from winnow.core.types import WinnowError

ModelName = Literal["default", "cnn-bilstm", "bilstm-bilstm", "fine-tuned"]
Strategy = Literal["auto", "margin", "entropy", "bald", "least-confidence", "coverage", "distraction", "random"]
Filter = Literal[
    "auto", "variance", "badge", "siamese", "integrated", "cosine", "isolated", "sentence", "copies", "none"
]
KNOWLEDGE_FILES = ("descriptions", "terms")  # the settings that name them
ALL_CONTROLS = "all"
LSTM = "lstm"  # the translator that needs no download


class Settings(BaseModel):
    """docs/reference.md describes each field, and a test keeps the two in step."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    control: str | None = None
    model: ModelName = "default"
    encoder: str | None = None
    vectors: str | None = None
    split: Split = "words"

    descriptions: str | None = None
    terms: str | None = None
    prelabels: str | None = None

    languages: str | None = None
    translator: str | None = None
    prefix: str | None = Field(default=None, max_length=200)
    parallel: str | None = None
    beam: int = Field(default=4, ge=1, le=16)

    strategy: Strategy = "auto"
    threshold: float | None = Field(default=None, ge=0)
    cost: Literal["tokens", "tasks"] = "tokens"
    task_overhead: int = Field(default=10, ge=0)
    sample: int | None = Field(default=None, ge=10, le=100_000)

    filter: Filter = "auto"
    shortlist: int = Field(default=5, ge=1, le=100)
    clusters: int | None = Field(default=None, ge=2, le=1000)
    per_cluster: int = Field(default=2, ge=1)
    filter_period: int = Field(default=10, ge=1)
    pairs: str | None = None

    phrases: int = Field(default=0, ge=0, le=10_000)
    retrain_every: int = Field(default=20, ge=1)
    queue_size: int = Field(default=200, ge=10, le=500)
    suggestions: Literal["auto", "always", "never"] = "auto"
    evaluation_size: int = Field(default=150, ge=0)
    annotators: int | None = Field(default=None, ge=1, le=100)
    seed: int = Field(default=0, ge=0, lt=2**31)

    @field_validator("languages")
    @classmethod
    def _language_pair(cls, given: str | None) -> str | None:
        if given is None:
            return None
        if len(given) > 100 or (pair := locales.normalised(given.strip())) is None:
            raise PydanticCustomError(
                "languages", "Write the source's and the target's code, such as en-de, or pt_BR-en with a region"
            )
        return pair

    @field_validator("translator")
    @classmethod
    def _translator_name(cls, given: str | None) -> str | None:
        return LSTM if _spelled(given) == LSTM else given

    @property
    def translates(self) -> bool:
        return bool(self.languages or self.translator)

    @property
    def sets_clusters(self) -> bool:
        return bool(
            self.model_dump(include={"clusters", "per_cluster", "filter_period", "pairs"}, exclude_defaults=True)
        )

    def language_pair(self) -> tuple[str, str]:
        """One language alone is refused only here, because a model that knows a single pair never asks."""
        if self.languages and locales.is_locale(self.languages):
            language = locales.bare(self.languages).lower()
            other = "de" if language == "en" else "en"
            raise WinnowError(
                f"languages={self.languages} names one language with its region or script, not a pair. Write the "
                f"source and then the target, such as {other}-{language} or {language}-{other}. If you did mean two "
                "languages, put > between them."
            )
        return locales.source_and_target(self.languages)

    def changed(self, **changes: Any) -> Settings:
        return parse_settings(self.model_dump(exclude_unset=True) | changes)


def parse_settings(given: Any) -> Settings:
    """From a mapping, or from JSON text, which is how Label Studio's form stores them."""
    values = {_spelled(key).replace("-", "_"): value for key, value in _as_mapping(given).items()}
    for key, value in values.items():
        if key not in Settings.model_fields:
            raise WinnowError(f"There is no setting {key!r}. {suggest(key, Settings.model_fields)}")
        if key == "suggestions":
            value = {"true": "always", "false": "never"}.get(_spelled(value), value)
        if choices := _choices(key):
            values[key] = _spelled(value).replace("_", "-")
            if values[key] not in choices:
                raise WinnowError(f"The setting {key} cannot be {value!r}. {suggest(values[key], choices)}")
    try:
        return Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise WinnowError(f"The setting {first['loc'][0]} cannot be {first['input']!r}. {first['msg']}.") from None


def parse_assignments(assignments: Iterable[str]) -> Settings:
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise WinnowError(f"Write a setting as key=value, such as strategy=margin, not {assignment!r}.")
        values[key] = value
    return parse_settings(values)


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid word, or else all of them."""
    options = list(valid)
    nearest = difflib.get_close_matches(word, options, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(options)}."


def _as_mapping(given: Any) -> Mapping[str, Any]:
    if isinstance(given, str):
        try:
            given = json.loads(given.strip() or "null")
        except (ValueError, RecursionError):
            given = False
    if given is not None and not isinstance(given, Mapping):
        raise WinnowError('The extra parameters must be empty or a JSON object, such as {"strategy": "margin"}.')
    return given or {}


def _spelled(word: object) -> str:
    return str(word).strip().lower()


def _choices(key: str) -> tuple[str, ...]:
    return tuple(choice for choice in get_args(Settings.model_fields[key].annotation) if isinstance(choice, str))
