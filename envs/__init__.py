"""The built-in tasks, one module each. They are installed as `jaxsim.envs`."""
