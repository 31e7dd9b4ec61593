"""The League of Robot Runners of 2023 and 2024: its problems, its rules and its results."""
