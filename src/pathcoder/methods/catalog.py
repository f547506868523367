"""What a method is, and the built-in ones. A job file can define more in the same terms."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from pathcoder.corpus.cohort import Ages
from pathcoder.learners.blend.model import BlendSettings
from pathcoder.learners.blend.term_evidence import MatchSettings
from pathcoder.learners.linear.svm import TF_IDF, LinearSettings
from pathcoder.methods.combine import Combine
from pathcoder.methods.phases import ImbalanceSettings, Phase, Stage
from pathcoder.nn.settings import AidSettings
from pathcoder.support.errors import suggest
from pathcoder.support.settings import Settings

#: The method that all others are compared with, and its like in the childhood study.
BASELINE, CHILDHOOD_BASELINE = "cnn", "direct"
WITHOUT_TERMS = (
    "Without the codes' names it is less accurate on rare codes, and cannot give one that has no training report."
)


class Method(Settings):
    """A `[method.NAME]` table of a job: what learns, through which phases, and how the learners answer.

    The key `like` names a built-in method whose settings the table starts from.
    """

    phases: tuple[Phase, ...] = Field(default=(Phase(),), min_length=1)
    #: "first" trains one network, and the others an ensemble. "stack" trains an MLP on the members' outputs, and
    #: "blend" weighs them with a linear model and the codes' names.
    combine: Combine = "first"
    #: The ensemble's size, in place of the job's.
    members: PositiveInt | None = None
    #: Whose reports it trains on; see `[childhood]`.
    ages: Ages = "all"
    #: For the task iccc: learn subsite, histology and behavior in one network, and recode its answers.
    recode: bool = False
    #: One network has a head for each of the job's tasks.
    multitask: bool = False
    learner: Literal["textcnn", "linear"] = "textcnn"
    #: The method whose outputs it learns from besides the labels, softened by `temperature`.
    teacher: str | None = None
    temperature: float = Field(default=2.0, ge=1)

    aids: AidSettings = AidSettings()
    linear: LinearSettings = LinearSettings()
    blend: BlendSettings = BlendSettings()
    match: MatchSettings = MatchSettings()

    @model_validator(mode="before")
    @classmethod
    def _starts_from_its_like(cls, table: Any) -> Any:
        if not isinstance(table, dict) or "like" not in table:
            return table
        own = dict(table)
        if (like := str(own.pop("like"))) not in METHODS:
            raise ValueError(f"like: there is no built-in method {like!r}; {suggest(like, METHODS)}")
        base = METHODS[like].model_dump()
        return base | {
            key: base[key] | value if isinstance(value, dict) and isinstance(base.get(key), dict) else value
            for key, value in own.items()
        }

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        plain = self.phases == (Phase(),) and not self.recode
        if self.learner == "linear" and not (
            plain and self.combine == "first" and not self.multitask and not self.teacher
        ):
            raise ValueError("a linear learner is one model of one task; give it only ages and a linear table")
        if (self.multitask or self.teacher or self.combine == "blend") and not plain:
            raise ValueError("multitask, teacher and a blend each train on all the rows; remove phases and recode")
        if self.multitask and (self.teacher or self.combine == "stack"):
            raise ValueError("a student or a stacker has one task; remove multitask")
        return self

    @property
    def uses_terms(self) -> bool:
        return self.combine == "blend" and (self.blend.names or self.blend.short_names or self.blend.coverage)

    def recipes(self, classes: int, members: int, settings: ImbalanceSettings) -> list[tuple[Stage, ...]]:
        """Each member's stages, in a fold with this many classes."""
        members = self.members or members
        specialises = any(phase.classes == "group" for phase in self.phases)
        groups = settings.groups(classes, members) if specialises else [range(classes)] * members

        def stage(phase: Phase, group: range) -> Stage:
            kept = settings.tail(classes) if phase.classes == "tail" else group
            return Stage(
                ranks=None if phase.classes == "all" else (kept.start, kept.stop),
                cap_percentile=phase.cap_percentile,
                weighted=phase.weighted or (specialises and settings.specialist_weights),
            )

        recipes = [tuple(stage(phase, group) for phase in self.phases) for group in groups]
        return recipes[:1] if self.combine == "first" else recipes


METHODS = {
    "cnn": Method(),
    "weighted": Method(phases=(Phase(weighted=True),)),
    "two-phase": Method(phases=(Phase(classes="tail"), Phase())),
    "two-phase-weighted": Method(phases=(Phase(classes="tail", weighted=True), Phase(weighted=True))),
    "undersample-50": Method(phases=(Phase(cap_percentile=50),)),
    "undersample-90": Method(phases=(Phase(cap_percentile=90),)),
    "undersample-95": Method(phases=(Phase(cap_percentile=95),)),
    "vote": Method(combine="vote"),
    "average": Method(combine="average"),
    "specialized": Method(phases=(Phase(classes="group"), Phase()), combine="stack"),
    "recode-all": Method(recode=True),
    "recode-children": Method(recode=True, ages="children"),
    "direct": Method(ages="children"),
    "direct-augmented": Method(ages="augmented"),
    "linear": Method(learner="linear", linear=TF_IDF),
    "distilled": Method(teacher="average"),
    "recommended": Method(
        combine="blend",
        members=2,
        multitask=True,
        aids=AidSettings(word_dropout=0.2, averaging=0.6, class_embeddings=True),
    ),
}
