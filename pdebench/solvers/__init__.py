"""Solvers of the discrete problem and its adjoint, behind one interface."""
