"""A model's folder. `docs/formats.md` describes the files."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, model_validator

from pathcoder.codes.edits import Edits
from pathcoder.corpus.labels import Task
from pathcoder.deploy.adapting.record import Adaptation
from pathcoder.deploy.coded import CodedReport, Unit
from pathcoder.deploy.decision import settled
from pathcoder.deploy.drift import Reference
from pathcoder.deploy.screening import Screen
from pathcoder.deploy.thresholds import Thresholds
from pathcoder.deploy.tumors import by_tumor
from pathcoder.evaluate.abstention import AbstainSettings
from pathcoder.evaluate.shortlist import Shortlist
from pathcoder.learners.state import ModelState
from pathcoder.methods.catalog import Method
from pathcoder.nn.settings import ModelSettings
from pathcoder.support.errors import InputError
from pathcoder.support.files import atomic_folder
from pathcoder.support.hashing import file_digest
from pathcoder.support.hdf5 import Format
from pathcoder.support.records import read_record
from pathcoder.text.tokenizer import Tokenizer

MODEL_VERSION = 3
PART = Format("part", version=2, remedy="copy the model again")
SPEC, CARD, LABELS = "model.json", "card.md", "local-labels.jsonl.gz"
_REMEDY = "copy the model again, or write it again with `pathcoder gather`"
_OURS = re.compile("|".join([*map(re.escape, (SPEC, CARD, LABELS)), r"[\w-]+-[0-9a-f]{16}\.h5"]))

#: It is also a file's name, so it must not lead out of the folder.
_PartName = Annotated[str, Field(pattern=r"^[\w-]+$")]


class PredictorSpec(BaseModel):
    #: Its learner's name.
    kind: str
    #: The tasks that it answers, and the parts whose outputs it reads.
    tasks: tuple[Task, ...]
    inputs: tuple[str, ...]
    sha256: str


class TaskSpec(Thresholds):
    classes: list[str]
    #: The parts that the method combines into its answer.
    parts: tuple[str, ...]
    #: For its codes' organ or family. Version 1 has neither this nor shortlists.
    group: Thresholds | None = None
    shortlists: dict[Unit, Shortlist] = Field(default_factory=dict)
    #: On the reports that it was last calibrated with: their number, and the micro and macro F1.
    scores: dict[str, float] = Field(default_factory=dict)


class Origin(BaseModel):
    """What the model learnt from, for its card."""

    reports: int
    patients: int
    registries: int
    min_patients: int
    #: Whether some reports had no patient id, so that each counted as a patient.
    unlinked: bool
    #: The oldest patient that it is meant for, if it is for children.
    max_age: int | None
    synthetic: bool
    fine_tuned: bool
    #: Whether codes were deleted from its reports' text. It then deletes them from any other.
    masked: bool = False
    #: Whether copies of a report counted once toward `min_patients`.
    counts_copies: bool = False
    #: A digest of the site/type list that its job gave.
    site_types: str | None = None
    #: The tasks for which the method wanted a term list and had none.
    without_terms: list[Task] = []
    versions: dict[str, str | None]


class ModelSpec(BaseModel):
    """`model.json`."""

    format: Literal["pathcoder-model"] = "pathcoder-model"
    format_version: int = MODEL_VERSION
    method: str
    definition: Method
    tokenizer: Tokenizer
    network: ModelSettings
    origin: Origin
    #: Each after those that it reads.
    parts: dict[_PartName, PredictorSpec]
    tasks: dict[Task, TaskSpec]
    abstain: AbstainSettings
    #: Rows that the training run set aside, a sample that was given to `calibrate`, or the random rows of worklists.
    calibrated_on: Literal["validation", "calibration", "sample", "audit"]
    #: The calibration reports that had no patient id.
    unlinked: int = 0
    reference: Reference = Reference()
    #: Version 1 has none of these, until it is calibrated.
    screen: Screen | None = None
    edits: Edits | None = None
    record: Thresholds | None = None
    #: The training patients of each histology that had `origin.min_patients`. Empty in version 1.
    histologies: dict[str, int] = {}
    adaptation: Adaptation | None = None
    #: If adapting has left its thresholds without a guarantee: why, and the estimate in its place.
    no_guarantee: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, fields: Any) -> Any:
        """Its blend had no shipped names, and nor has one that is fine-tuned from it."""
        if not isinstance(fields, dict) or fields.get("format_version") != 1:
            return fields
        if (definition := fields["definition"]).get("combine") == "blend":
            definition = definition | {"blend": definition["blend"] | {"shipped_names": False}}
        return fields | {"format_version": MODEL_VERSION, "definition": definition}

    @property
    def screens(self) -> bool:
        return bool(self.screen and not self.screen.notice)

    def settled(self, coded: CodedReport) -> CodedReport:
        return self._of_age(settled(self.adapted(coded.screened(self.screens)), self.edits, self.histologies))

    def _of_age(self, coded: CodedReport) -> CodedReport:
        """A children's model was neither scored nor calibrated on older patients."""
        oldest = self.origin.max_age
        is_older = oldest is not None and coded.age is not None and coded.age > oldest
        return coded._replace(edit=coded.edit or "age for a children's model") if is_older and coded.answers else coded

    def adapted(self, coded: CodedReport) -> CodedReport:
        return self.adaptation.habits.adapted(coded) if self.adaptation else coded

    def tumors(self, reports: Iterable[CodedReport]) -> Iterator[CodedReport]:
        """Version 1 set its thresholds on the mean of a tumour's reports."""
        tumors = by_tumor(reports, average=self.record is None)
        return (self._of_age(settled(tumor, self.edits, self.histologies)) for tumor in tumors)

    def at(self, accuracy: float) -> "ModelSpec":
        """With the thresholds for another promise. Raises `ValueError` if it has no sample to certify one by."""
        if not (self.record and self.record.counts):
            raise ValueError("the model keeps no calibration counts; `pathcoder calibrate --accuracy` gives it some")
        level, tasks = (accuracy, self.abstain.confidence), {}
        for task, own in self.tasks.items():
            tasks[task] = own.at(*level).model_copy(update={"group": own.group and own.group.at(*level)})
        abstain = self.abstain.model_copy(update={"accuracy": accuracy})
        return self.model_copy(update={"abstain": abstain, "tasks": tasks, "record": self.record.at(*level)})


class SavedModel:
    """The model in the folder `path`, or in that run folder's `model`. No weights are read until they are asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path / "model" if (path / "model" / SPEC).is_file() else path
        self.card = self.path / CARD
        if not (spec := read_record(self.path / SPEC, ModelSpec, range(3, MODEL_VERSION + 1), _REMEDY)):
            raise InputError(f"{path}: has no {SPEC}; give the RUN/model that a deploy job wrote")
        self.spec = spec

    def part(self, name: str) -> ModelState:
        with PART.open(self._checked(name)) as file:
            return ModelState.read(file)

    def require_outside(self, output: Path) -> None:
        if output.resolve().is_relative_to(self.path.resolve()):
            raise InputError(f"{output}: is the model's folder, or within it; choose another output")

    def copy_parts(self, folder: Path) -> None:
        for name in self.spec.parts:
            shutil.copy(self._checked(name), part_file(folder, name))

    def _checked(self, name: str) -> Path:
        path = part_file(self.path, name)
        if file_digest(path) != self.spec.parts[name].sha256:
            raise InputError(f"{path}: is damaged, or belongs to another model; copy the model again")
        return path


def write_part(path: Path, state: ModelState) -> None:
    with PART.create(path) as file:
        state.write(file)


def part_file(folder: Path, name: str) -> Path:
    return folder / f"{name}.h5"


@contextmanager
def new_model_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which then replaces any model at `path`, but never other files."""

    def is_only_a_model(folder: Path) -> bool:
        """It goes by the files' names, since the model may be damaged."""
        names = [path.name for path in folder.iterdir()]
        return all(map(_OURS.fullmatch, names)) and (SPEC in names or CARD in names)

    with atomic_folder(path, is_only_a_model) as folder:
        yield folder
