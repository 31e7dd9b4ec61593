"""The solver. `solve.py` checks the input, and `schedule.py` takes it through the stages."""
