"""Costs on moves, and the least cost to a goal under them."""
