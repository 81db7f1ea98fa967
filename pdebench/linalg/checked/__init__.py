"""Solves on lanes whose accuracy is checked, by the fastest method that gets each lane right."""
