"""Run files, checkpoints and tables."""
