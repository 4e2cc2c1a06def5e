"""The parameterization `egocentric`: it finds the agent and the scale, and tiles round them."""
