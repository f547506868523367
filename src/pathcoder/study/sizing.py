"""What `size = "auto"` stands for."""

from pathcoder.corpus.splits import SplitSettings
from pathcoder.nn.settings import ModelSettings, TrainSettings
from pathcoder.study.job import CALIBRATION_SHARE, Job

#: By the number of reports that it stays under: the width, the batch, the learning rate and the patience. A small
#: corpus gives few steps an epoch, so each must go further. A larger one than these gets the published values.
_SIZES = {30_000: (64, 64, 3e-3, 3), 200_000: (128, 128, 1e-3, 3), 1_000_000: (192, 128, 3e-4, 4)}
#: Under this many reports, a tenth of the patients would certify little, so twice that share calibrates.
_FEW = 30_000


def sized(job: Job, reports: int) -> Job:
    """`job` with the settings that suit so many reports, in place of `size`. Those that it gives itself are kept.

    Fine-tuning keeps the published training, since the first model's size was not chosen by these reports.
    """
    if job.model.size != "auto":
        return job
    model, train, split = (table.model_dump(exclude_unset=True) for table in (job.model, job.train, job.split))
    reports = min(reports, job.limit or reports)
    if not job.start_from and (limit := next((limit for limit in _SIZES if reports < limit), None)):
        width, batch, rate, patience = _SIZES[limit]
        model = {"embedding": width, "filters": width} | model
        train = {"batch": batch, "learning_rate": rate, "patience": patience} | train
    if job.abstain.accuracy:
        split = {"calibration": CALIBRATION_SHARE * (2 if reports < _FEW else 1)} | split
    tables = {"model": ModelSettings.model_validate(model | {"size": "published"}), "train": TrainSettings(**train)}
    return job.model_copy(update=tables | {"split": SplitSettings(**split)})
