"""The built-in tasks, a module or a folder each. They are installed as `jaxsim.envs`."""
