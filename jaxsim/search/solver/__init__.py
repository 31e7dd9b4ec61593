"""The parts of `solve`: the stages that run on the host, and the searches that they call."""
