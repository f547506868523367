"""Site profiles and batch scripts for Slurm and LSF. Nothing here imports TensorFlow or MPI."""
