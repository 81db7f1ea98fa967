"""The published experiments, written over the public API."""
