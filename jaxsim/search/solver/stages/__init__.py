"""The solver's host side. Each scenario goes through these stages, a slice of time at a time:

measuring -> first_plan -> improving -> listing, if it is a small puzzle
"""
