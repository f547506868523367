"""What to compute: the job and its plan."""
