"""What users hand in: the checks of their values, the limits, and their own code."""
