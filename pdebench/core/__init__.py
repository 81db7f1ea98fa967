"""Inputs, models, samples, settings and errors: what every other package shares."""
