"""The tracker that `Tracker` and the matcher `motion` share. `step.py` is the place to start."""
