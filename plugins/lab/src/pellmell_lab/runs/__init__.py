"""Training, scoring and comparing agents, in jobs that survive interruption."""
