"""Speed and memory. `python -m benchmarks --help` tells how to run it."""
