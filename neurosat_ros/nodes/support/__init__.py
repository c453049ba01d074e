"""What the nodes share: parameters, readiness, samples, commands, and what survives a restart."""
