"""What `size = "auto"` stands for."""

from pathcoder.nn.settings import ModelSettings, TrainSettings
from pathcoder.study.job import Job

#: By the number of reports that it stays under: the width, the batch, the learning rate and the patience. A small
#: corpus gives few steps an epoch, so each must go further. A larger one than these gets the published values.
_SIZES = {30_000: (64, 64, 3e-3, 3), 200_000: (128, 128, 1e-3, 3), 1_000_000: (192, 128, 3e-4, 4)}


def sized(job: Job, reports: int) -> Job:
    """`job` with the settings that suit so many reports, in place of `size`. Those that it gives itself are kept."""
    if job.model.size != "auto":
        return job
    model, train = job.model.model_dump(exclude_unset=True, exclude={"size"}), job.train.model_dump(exclude_unset=True)
    if limit := next((limit for limit in _SIZES if min(reports, job.limit or reports) < limit), None):
        width, batch, rate, patience = _SIZES[limit]
        model = {"embedding": width, "filters": width} | model
        train = {"batch": batch, "learning_rate": rate, "patience": patience} | train
    return job.model_copy(update={"model": ModelSettings(**model), "train": TrainSettings(**train)})
