"""Whether a scenario meets its requirements, over dispersed episodes."""
