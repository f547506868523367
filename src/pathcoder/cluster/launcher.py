"""What the environment says about how this process was started."""

import os
from collections.abc import Mapping

#: The innermost launcher comes first: an `mpiexec` within a Slurm job starts its helpers with `srun`.
_SIZE_VARIABLES = (
    "OMPI_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "JSM_NAMESPACE_SIZE",
    "SLURM_STEP_NUM_TASKS",
)
_RANK_VARIABLES = ("PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "ALPS_APP_PE")


def launched_ranks(environment: Mapping[str, str] = os.environ) -> int | None:
    """How many ranks the launcher says that it started, if it says."""
    for name in _SIZE_VARIABLES:
        # The shell of `srun --pty` is one process, whatever the size of its step.
        if environment.get(name, "").isdigit() and not (name.startswith("SLURM") and "SLURM_PTY_PORT" in environment):
            return int(environment[name])
    return None


def needs_mpi(environment: Mapping[str, str] = os.environ) -> bool:
    """Whether this may be one rank of several. A lone process runs where no MPI is installed."""
    ranks = launched_ranks(environment)
    return ranks > 1 if ranks else any(name in environment for name in _RANK_VARIABLES)
