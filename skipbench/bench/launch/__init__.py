"""Spreading runs over local devices, the ranks of torchrun or srun, or a Slurm array."""
