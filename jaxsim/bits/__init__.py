"""Sets, planes and random numbers that are packed into 32-bit words."""
