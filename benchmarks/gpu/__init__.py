"""Timing an accelerator, and checking it against the CPU."""
