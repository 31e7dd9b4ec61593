"""Large neighbourhood search: a few agents at a time are taken out of a plan and planned again."""
