"""All of a training but its algorithm: settings, seeds, folders, checkpoints and logs."""
