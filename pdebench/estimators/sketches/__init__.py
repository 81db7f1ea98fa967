"""Summaries of samples that merge, do not grow, and give the estimates that the samples themselves would."""
