"""Bayesian fitted Q iteration, with a calibrated spread."""
