"""What leans on the internals of JAX and XLA. Only this package knows a platform."""
