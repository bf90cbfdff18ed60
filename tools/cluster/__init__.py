"""Measurements and checks of training with several MPI ranks. They run on Linux, with the mpich wheel."""
