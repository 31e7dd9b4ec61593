"""A module for each subcommand, whose `command` parses the flags and prints the result."""
