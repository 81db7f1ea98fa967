"""Users' Python functions and external commands as models."""
