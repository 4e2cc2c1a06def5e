"""The compiled loops of the `motion` matcher."""
