"""The process around JAX: devices, memory, Ctrl-C, callbacks and the caches of compilations."""
