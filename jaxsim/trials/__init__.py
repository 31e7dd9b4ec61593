"""What all experiments share: an env from a config, a lineup of policies, a runner and tables."""
