"""The parts that 0.21 moved under `tf`."""
