"""Distances to many goals at once, on the graph of a map's free cells."""
