"""The environment of a child process: one thread, this interpreter's modules, and no part in an MPI job."""

import os
import sys
from pathlib import Path

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# By these an MPI library finds the launcher that started it: Open MPI, MPICH and Intel MPI, or Slurm's srun.
_RANKS = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "SLURM_STEP_ID")
_FROM_LAUNCHER = ("OMPI_", "ORTE_", "PRTE_", "PMIX_", "PMI_", "HYDRA_", "HYDI_", "I_MPI_HYDRA_", "SLURM_STEP")
_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")


def child_environment(folder: Path) -> dict[str, str]:
    """The variables of a child that works in ``folder``.

    A PolyChord that was built with MPI starts MPI in the child. With the launcher's variables, it would claim the
    rank of its parent, and abort. Without them it is an MPI job of its own, of one process.
    """
    variables = dict(os.environ)
    if any(name in variables for name in _RANKS):
        variables = {name: value for name, value in variables.items() if not name.startswith(_FROM_LAUNCHER)}
    return {
        **variables,
        **_ONE_THREAD,
        "PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path),
        "PYTHONIOENCODING": "utf-8",
        "OMPI_MCA_ess_singleton_isolated": "1",  # Open MPI then starts no daemon, which could outlive the child
        "OMPI_MCA_orte_tmpdir_base": str(folder),  # and shares no scratch folder with other runs
    }


def mpi_copies() -> int:
    """How many copies of this program ``mpirun`` started; 1 without it."""
    for name in _SIZES:
        if os.environ.get(name, "").isdecimal():
            return int(os.environ[name])
    return 1
