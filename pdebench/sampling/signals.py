"""The orderly stop that sampling shares with the command line and the solvers."""

from pdebench.core.signals import StopRequest

__all__ = ["StopRequest"]
