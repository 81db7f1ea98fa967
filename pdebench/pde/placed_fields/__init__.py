"""Inputs that vary in space, placed on a mesh: from x to their values, and back."""
