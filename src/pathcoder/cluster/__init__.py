"""MPI ranks, the task farm and Horovod groups. Nothing here knows of cancer or of networks."""
