"""Multilevel estimates: many samples of cheap models, corrected by a few of dearer ones."""
