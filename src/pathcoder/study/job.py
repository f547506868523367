"""What a study computes."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from pathcoder.corpus.cells import ReadSettings
from pathcoder.corpus.labels import Task
from pathcoder.corpus.splits import SplitSettings
from pathcoder.corpus.synth import SynthSettings
from pathcoder.corpus.vocabulary import VocabularySettings
from pathcoder.errors import suggest
from pathcoder.methods.catalog import METHODS, Method
from pathcoder.methods.phases import ImbalanceSettings
from pathcoder.model.settings import ModelSettings, StackerSettings, TrainSettings
from pathcoder.settings import Settings

#: The keys that say where the reports come from. A job has one of them.
SOURCES = ("reports", "corpus", "synthetic")


class ReportSettings(Settings):
    """The `[report]` table of a job."""

    #: Counts below this are hidden in every table, figure and page, for publication.
    hide_below: NonNegativeInt = 0


class Job(Settings):
    """The contents of a job file; `docs/jobs.md` describes each key."""

    study: Literal["imbalance"] = "imbalance"
    reports: tuple[Path, ...] = ()
    corpus: Path | None = None
    synthetic: SynthSettings | None = None
    tasks: tuple[Task, ...] = Field(default=("histology", "subsite"), min_length=1)
    methods: tuple[str, ...] = Field(default=("cnn",), min_length=1)
    folds: tuple[str, ...] | None = Field(default=None, min_length=1)
    members: PositiveInt = 12
    seed: NonNegativeInt = 0

    read: ReadSettings = ReadSettings()
    split: SplitSettings = SplitSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    imbalance: ImbalanceSettings = ImbalanceSettings()
    stacker: StackerSettings = StackerSettings()
    report: ReportSettings = ReportSettings()
    #: The job's own methods. They come before built-in ones, so that a later release cannot take their names.
    method: dict[str, Method] = Field(default_factory=dict)

    @field_validator("reports", "tasks", "methods", "folds", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str | Path) else value

    @field_validator("reports", "tasks", "methods", "folds")
    @classmethod
    def _has_no_repeats(cls, values: tuple[object, ...] | None) -> tuple[object, ...] | None:
        if values and len(set(values)) < len(values):
            raise ValueError("lists a value twice; remove one")
        return values

    def definition(self, name: str) -> Method:
        """The job's own method of this name, or else the built-in one."""
        return self.method.get(name) or METHODS[name]

    @model_validator(mode="after")
    def _has_known_methods(self) -> Self:
        for name in self.method:
            if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", name, re.ASCII):
                raise ValueError(f"method: {name!r} is no name for a method; use up to 40 letters, digits and hyphens")
        for name in self.methods:
            if name not in METHODS | self.method:
                raise ValueError(f"methods: there is no method {name!r}; {suggest(name, METHODS | self.method)}")
        return self

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        given = [key for key in SOURCES if getattr(self, key)]
        if not given:
            raise ValueError('reports: none are named; add reports = ["FILE"] to the job, or pass --set reports=FILE')
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)}: a job has one source of reports; remove all but one")
        return self
