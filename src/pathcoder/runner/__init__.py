"""Computing a plan: the run folder, the ranks, checkpoints and gathering."""
